# A container function misspells the name of its ConfigMap.
include: [settings.yaml]
run: |-
  fission function run-container --namespace $NAME --name hello --port 8888 --image lab/server --configmap setings
  fission httptrigger create --namespace $NAME --name hello --function hello --url /$NAME
at_fault: Function/hello
cause: setings
steps:
- fix:
    edit:
      Function/hello: {spec: {configmaps: [{name: settings, namespace: $NAME}]}}
