# Nobody labelled it, so no FissionTenant covers it. Then it gets the label.
modes: [dynamic]
labels: {}
include: [environment.yaml, package.yaml, poolmgr.yaml]
request: {path: /$NAME}
steps:
- |-
  fission httptrigger create --namespace $NAME --name hello --function hello --url /$NAME
  await router-resync
- kubectl label namespace $NAME fission.io/managed=true
