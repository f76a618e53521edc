# A pooled function misspells the name of its ConfigMap.
include: [settings.yaml, environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  Function/hello: {spec: {configmaps: [{name: setings, namespace: $NAME}]}}
at_fault: Function/hello
cause: setings
steps:
- fix:
    edit:
      Function/hello: {spec: {configmaps: [{name: settings, namespace: $NAME}]}}
