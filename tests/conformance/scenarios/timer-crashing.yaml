# The timer is in a crash loop. The neighbour has no time trigger.
releases: {"1.27": [static]}
alone: true
neighbour:
  include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
spared: $NAME-other
before: crash timer
include: [environment.yaml, package.yaml, newdeploy.yaml, timetrigger.yaml]
request: {trigger: timetrigger/hello}
at_fault: Deployment/timer
steps:
- tenant: $NAME-other
  request: {path: /$NAME-other}
- fix:
    run: kubectl rollout undo --namespace fission deployment/timer
    then: await 11  # It has no readiness probe, so nsdash trusts it only after ten seconds.
