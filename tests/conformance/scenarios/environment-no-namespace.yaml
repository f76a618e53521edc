# The Function's reference to its Environment has an empty namespace, which only Fission's command line fills in.
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  Function/hello: {spec: {environment: {name: text, namespace: ""}}}
at_fault: Function/hello
steps:
- fix:
    edit:
      Function/hello: {spec: {environment: {name: text, namespace: $NAME}}}
