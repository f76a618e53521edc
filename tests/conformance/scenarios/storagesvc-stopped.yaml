# storagesvc has no pod, so an archive cannot be fetched. The neighbour's code is in its Package.
releases: {"1.27": [static], "1.22": [static]}
alone: true
neighbour:
  include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
spared: $NAME-other
include: [environment.yaml]
run: |-
  fission package create --namespace $NAME --name hello --env text --deploy $NAME.zip
  fission function create --namespace $NAME --name hello --env text --pkg hello
  fission httptrigger create --namespace $NAME --name hello --function hello --url /$NAME
  stop storagesvc
at_fault: Deployment/storagesvc
steps:
- tenant: $NAME-other
  request: {path: /$NAME-other}
- fix:
    run: kubectl scale --namespace fission deployment/storagesvc --replicas 1
