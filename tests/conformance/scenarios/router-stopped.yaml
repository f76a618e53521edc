# The router has no pod. The neighbour has nothing for it to route.
releases: {"1.27": [static], "1.22": [static]}
alone: true
neighbour: {}
spared: $NAME-other
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
run: stop router
at_fault: Deployment/router
steps:
- fix:
    run: kubectl scale --namespace fission deployment/router --replicas 1
