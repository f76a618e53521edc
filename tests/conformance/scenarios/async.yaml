# A route whose requests are queued, and then a destination for their answers that does not exist.
releases: {main: [dynamic]}
values: {statestore.enabled: true, statestore.mode: embedded, asyncInvocation.enabled: true}
include: [environment.yaml, package.yaml, newdeploy.yaml, trigger.yaml]
change:
  HTTPTrigger/hello: {spec: {invocationMode: async}}
steps:
- run: |-
    kubectl patch function hello --namespace $NAME --type merge --patch '{"spec": {"invocation": {"onFailure": {"function": {"type": "name", "name": "alarm"}}}}}'
  warns: Function/hello
  cause: alarm
- fix:
    edit:
      Function/hello: {spec: {invocation: null}}
