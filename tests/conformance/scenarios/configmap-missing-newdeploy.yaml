# A newdeploy function misspells the name of its ConfigMap.
include: [settings.yaml, environment.yaml, package.yaml, newdeploy.yaml, trigger.yaml]
change:
  Function/hello: {spec: {configmaps: [{name: setings, namespace: $NAME}]}}
at_fault: Function/hello
cause: setings
patience: 5
steps:
- fix:
    edit:
      Function/hello: {spec: {configmaps: [{name: settings, namespace: $NAME}]}}
