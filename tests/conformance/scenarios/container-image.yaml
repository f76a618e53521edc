# A container function's image cannot be pulled.
run: |-
  fission function run-container --namespace $NAME --name hello --port 8888 --image lab/absent
  fission httptrigger create --namespace $NAME --name hello --function hello --url /$NAME
at_fault: Function/hello
cause: lab/absent
steps:
- fix:
    edit:
      Function/hello: {spec: {podspec: {containers: [{name: hello, image: lab/server, ports: [{containerPort: 8888}]}]}}}
