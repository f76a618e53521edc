# A container function names a ConfigMap and a Secret that exist.
include: [settings.yaml]
run: |-
  fission function run-container --namespace $NAME --name hello --port 8888 --image lab/server --configmap settings --secret password
  fission httptrigger create --namespace $NAME --name hello --function hello --url /$NAME
