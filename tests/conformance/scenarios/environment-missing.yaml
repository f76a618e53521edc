# The Function misspells its Environment.
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  Function/hello: {spec: {environment: {name: txet, namespace: $NAME}}}
at_fault: Function/hello
cause: txet
steps:
- fix:
    edit:
      Function/hello: {spec: {environment: {name: text, namespace: $NAME}}}
