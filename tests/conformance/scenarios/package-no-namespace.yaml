# The Function's reference to its Package has an empty namespace.
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  Function/hello: {spec: {package: {packageref: {name: hello, namespace: ""}}}}
at_fault: Function/hello
steps:
- fix:
    edit:
      Function/hello: {spec: {package: {packageref: {name: hello, namespace: $NAME}}}}
