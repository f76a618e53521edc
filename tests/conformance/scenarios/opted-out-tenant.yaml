# Opted out of cluster mode, but with a FissionTenant that was made by hand.
releases: {"1.27": [cluster]}
labels: {fission.io/managed: "true", fission.io/enabled: "false"}
before: |-
  fission tenant enable --namespace $NAME
  await quiet
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
