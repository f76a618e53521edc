# The trigger misspells its Function.
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  HTTPTrigger/hello: {spec: {functionref: {name: helo}}}
at_fault: HTTPTrigger/hello
cause: helo
steps:
- fix:
    edit:
      HTTPTrigger/hello: {spec: {functionref: {name: hello}}}
