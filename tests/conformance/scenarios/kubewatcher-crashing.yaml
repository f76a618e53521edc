# The kubewatcher is in a crash loop. The neighbour has no watch trigger.
releases: {"1.27": [cluster]}
alone: true
neighbour:
  include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
spared: $NAME-other
before: crash kubewatcher
listed: [static, dynamic, cluster]
include: [environment.yaml, package.yaml, poolmgr.yaml, watchtrigger.yaml]
request: {trigger: kuberneteswatchtrigger/hello}
at_fault: Deployment/kubewatcher
steps:
- tenant: $NAME-other
  request: {path: /$NAME-other}
- fix:
    run: kubectl rollout undo --namespace fission deployment/kubewatcher
    then: await 11  # It has no readiness probe, so nsdash trusts it only after ten seconds.
