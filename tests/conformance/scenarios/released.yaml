# Offboarded by force while it has a function with a Deployment of its own, and onboarded again.
modes: [dynamic]
include: [environment.yaml, package.yaml, newdeploy.yaml, trigger.yaml]
request: {path: /$NAME}
steps:
- kubectl label namespace $NAME fission.io/managed-
- nsdash release $NAME
- |-
  kubectl delete httptriggers --all --namespace $NAME
  await router-resync
- |-
  kubectl label namespace $NAME fission.io/managed=true
  fission httptrigger create --namespace $NAME --name hello --function hello --url /$NAME
