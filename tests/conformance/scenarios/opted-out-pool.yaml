# A request starts a pool while it is opted out. Then someone makes a FissionTenant for it by hand.
releases: {"1.27": [cluster]}
labels: {fission.io/managed: "true", fission.io/enabled: "false"}
include: [environment.yaml, package.yaml, poolmgr.yaml]
run: |-
  fission httptrigger create --namespace $NAME --name hello --function hello --url /$NAME
  await router-resync
  call /$NAME
  fission tenant enable --namespace $NAME
  await quiet
  kubectl delete pods --all --namespace $NAME
at_fault: Environment/text
steps:
- fix: {}
