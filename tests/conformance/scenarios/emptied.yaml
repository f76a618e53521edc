# Offboarded as the hold advises: its function goes first.
modes: [dynamic]
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
request: {path: /$NAME}
steps:
- kubectl label namespace $NAME fission.io/managed-
- kubectl delete functions --all --namespace $NAME
