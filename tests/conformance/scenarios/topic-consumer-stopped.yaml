# The statestore's consumer has no pod. It has the same label `svc` as Kafka's.
releases: {main: [dynamic]}
values: {statestore.enabled: true, statestore.mode: embedded, asyncInvocation.enabled: true}
alone: true
include: [environment.yaml, package.yaml, second-package.yaml, newdeploy.yaml, second-function.yaml, trigger.yaml, topic.yaml]
request: {trigger: messagequeuetrigger/hello}
change:
  HTTPTrigger/hello: {spec: {invocationMode: async}}
  Function/hello: {spec: {invocation: {onSuccess: {topic: {messageQueueType: statestore, topic: hello}}}}}
run: |-
  await quiet
  stop mqtrigger-statestore
at_fault: Deployment/mqtrigger-statestore
steps:
- fix: {}
