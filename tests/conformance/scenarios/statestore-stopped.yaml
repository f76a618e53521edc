# The store behind an async route has no pod. The neighbour has only a plain route.
releases: {main: [dynamic]}
values: {statestore.enabled: true, statestore.mode: embedded, asyncInvocation.enabled: true}
alone: true
neighbour:
  include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
spared: $NAME-other
include: [environment.yaml, package.yaml, newdeploy.yaml, trigger.yaml]
change:
  HTTPTrigger/hello: {spec: {invocationMode: async}}
run: |-
  await quiet
  stop statestore
at_fault: Deployment/statestore
steps:
- fix: {}
