# A newdeploy function misspells the name of its Secret.
include: [settings.yaml, environment.yaml, package.yaml, newdeploy.yaml, trigger.yaml]
change:
  Function/hello: {spec: {secrets: [{name: pasword, namespace: $NAME}]}}
at_fault: Function/hello
cause: pasword
patience: 5
steps:
- fix:
    edit:
      Function/hello: {spec: {secrets: [{name: password, namespace: $NAME}]}}
