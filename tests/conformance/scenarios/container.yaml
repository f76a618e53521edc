# A container function. No one manifest of it suits both releases, so Fission's command line writes it.
include: [trigger.yaml]
request: {path: /$NAME}
steps:
- fission function run-container --namespace $NAME --name hello --image lab/server --port 8888
