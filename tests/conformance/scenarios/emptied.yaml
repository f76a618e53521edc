# Offboarded as the hold advises: its function goes first.
releases: {"1.27": [dynamic]}
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
steps:
- kubectl label namespace $NAME fission.io/managed-
- run: kubectl delete functions,httptriggers --all --namespace $NAME
  at_fault: request
- run: kubectl label namespace $NAME fission.io/managed=true
  at_fault: request
- include: [poolmgr.yaml, trigger.yaml]
  fix: {}
