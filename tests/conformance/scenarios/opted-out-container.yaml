# A container function in a namespace that is opted out of cluster mode.
releases: {"1.27": [cluster]}
labels: {fission.io/managed: "true", fission.io/enabled: "false"}
run: |-
  fission function run-container --namespace $NAME --name hello --port 8888 --image lab/server
  fission httptrigger create --namespace $NAME --name hello --function hello --url /$NAME
  await router-resync
