# A container function is killed for its memory.
run: |-
  fission function run-container --namespace $NAME --name hello --port 8888 --image lab/hungry
  fission httptrigger create --namespace $NAME --name hello --function hello --url /$NAME
at_fault: Function/hello
cause: memory
steps:
- fix:
    edit:
      Function/hello: {spec: {podspec: {containers: [{name: hello, image: lab/server, ports: [{containerPort: 8888}]}]}}}
