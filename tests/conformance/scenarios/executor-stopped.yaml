# The executor has no pod, so no function can be specialised. The neighbour has none.
releases: {"1.27": [static], "1.22": [static]}
alone: true
neighbour: {}
spared: $NAME-other
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
run: |-
  await quiet
  stop executor
at_fault: Deployment/executor
steps:
- fix:
    run: kubectl scale --namespace fission deployment/executor --replicas 1
