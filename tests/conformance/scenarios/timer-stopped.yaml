# The timer has no pod. The neighbour has no time trigger.
releases: {"1.27": [cluster], "1.22": [static]}
alone: true
neighbour:
  include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
spared: $NAME-other
before: stop timer
include: [environment.yaml, package.yaml, newdeploy.yaml, timetrigger.yaml]
request: {trigger: timetrigger/hello}
at_fault: Deployment/timer
steps:
- tenant: $NAME-other
  request: {path: /$NAME-other}
- fix:
    run: kubectl scale --namespace fission deployment/timer --replicas 1
