# The router is being replaced, and its new pod takes a while to start.
releases: {"1.27": [cluster]}
alone: true
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
run: |-
  await quiet
  kubectl patch deployment router --namespace fission --patch '{"spec": {"template": {"spec": {"initContainers": [{"name": "slow", "image": "lab/slow"}]}}}}'
patience: 2
spared: $NAME
