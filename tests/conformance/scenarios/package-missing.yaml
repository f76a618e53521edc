# The Function misspells its Package.
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  Function/hello: {spec: {package: {packageref: {name: helo, namespace: $NAME}}}}
at_fault: Function/hello
cause: helo
steps:
- fix:
    edit:
      Function/hello: {spec: {package: {packageref: {name: hello, namespace: $NAME}}}}
