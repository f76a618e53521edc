# A built function in a namespace that was added at run time, before and after a round of the pruner.
releases: {"1.27": [dynamic, cluster]}
include: [source.yaml, poolmgr.yaml, trigger.yaml]
steps:
- run: |-
    await pruner
    kubectl delete pods --namespace $NAME --selector managed=false
    await 3
  at_fault: Package/hello
- fix:
    run: fission package update --namespace $NAME --name hello --code $NAME.txt
