# A built function in a namespace that was added at run time, before and after a round of the pruner.
modes: [dynamic, cluster]
include: [source.yaml, poolmgr.yaml, trigger.yaml]
request: {path: /$NAME}
steps:
- |-
  await pruner
  kubectl delete pods --namespace $NAME --selector managed=false
