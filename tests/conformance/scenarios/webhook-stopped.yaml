# The webhook has no pod. Nothing can be changed, but what is there goes on.
releases: {"1.27": [cluster]}
alone: true
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
run: |-
  await quiet
  stop webhook
