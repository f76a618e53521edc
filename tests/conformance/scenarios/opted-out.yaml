# Opted out of cluster mode. Then someone makes a FissionTenant for it by hand.
modes: [cluster]
labels: {fission.io/managed: "true", fission.io/enabled: "false"}
include: [environment.yaml, package.yaml, poolmgr.yaml]
request: {path: /$NAME}
steps:
- |-
  fission httptrigger create --namespace $NAME --name hello --function hello --url /$NAME
  await router-resync
- |-
  fission tenant enable --namespace $NAME
  await quiet
  kubectl delete pods --all --namespace $NAME
- follow-advice
