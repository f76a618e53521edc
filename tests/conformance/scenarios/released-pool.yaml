# Offboarded by force and onboarded again, with a pool whose pods outlive the account that they started under.
releases: {"1.27": [dynamic]}
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
steps:
- kubectl label namespace $NAME fission.io/managed-
- run: |-
    await quiet
    nsdash release $NAME
    await quiet
    kubectl label namespace $NAME fission.io/managed=true
    kubectl delete pods --namespace $NAME --selector managed=false
    await 10
  at_fault: ServiceAccount/fission-fetcher
- fix: {}
