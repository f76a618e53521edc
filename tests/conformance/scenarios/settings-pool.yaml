# A pooled function names a ConfigMap and a Secret that exist.
include: [settings.yaml, environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  Function/hello:
    spec: {configmaps: [{name: settings, namespace: $NAME}], secrets: [{name: password, namespace: $NAME}]}
