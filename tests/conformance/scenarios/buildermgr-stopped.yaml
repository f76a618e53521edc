# buildermgr has no pod, so a source Package is not built. The neighbour's function needs no build.
releases: {"1.27": [static], "1.22": [static]}
alone: true
neighbour:
  include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
spared: $NAME-other
tenant: $NAME-other
request: {path: /$NAME-other}
run: |-
  await quiet
  stop buildermgr
steps:
- include: [source.yaml, poolmgr.yaml, trigger.yaml]
  request: {path: /$NAME}
  at_fault: Deployment/buildermgr
  spared: $NAME-other
- fix:
    run: kubectl scale --namespace fission deployment/buildermgr --replicas 1
  request: {path: /$NAME}
