# A trigger on one of the statestore's topics, written with no mqtkind.
releases: {main: [dynamic]}
values: {statestore.enabled: true, statestore.mode: embedded, asyncInvocation.enabled: true}
include: [environment.yaml, package.yaml, second-package.yaml, newdeploy.yaml, second-function.yaml, trigger.yaml, topic.yaml]
request: {trigger: messagequeuetrigger/hello}
change:
  HTTPTrigger/hello: {spec: {invocationMode: async}}
  Function/hello: {spec: {invocation: {onSuccess: {topic: {messageQueueType: statestore, topic: hello}}}}}
