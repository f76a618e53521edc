# A container function misspells the name of its Secret.
include: [settings.yaml]
run: |-
  fission function run-container --namespace $NAME --name hello --port 8888 --image lab/server --secret pasword
  fission httptrigger create --namespace $NAME --name hello --function hello --url /$NAME
at_fault: Function/hello
cause: pasword
steps:
- fix:
    edit:
      Function/hello: {spec: {secrets: [{name: password, namespace: $NAME}]}}
