# A container function in a namespace that is opted out of cluster mode.
modes: [cluster]
labels: {fission.io/managed: "true", fission.io/enabled: "false"}
request: {path: /$NAME}
steps:
- |-
  fission function run-container --namespace $NAME --name hello --image lab/server --port 8888
  fission httptrigger create --namespace $NAME --name hello --function hello --url /$NAME
  await router-resync
