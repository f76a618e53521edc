# Opted out of cluster mode. The request that fails starts a pool, which the fix has to mend too.
releases: {"1.27": [cluster]}
labels: {fission.io/managed: "true", fission.io/enabled: "false"}
include: [environment.yaml, package.yaml, poolmgr.yaml]
run: |-
  fission httptrigger create --namespace $NAME --name hello --function hello --url /$NAME
  await router-resync
at_fault: Namespace/$NAME
steps:
- fix: {}
