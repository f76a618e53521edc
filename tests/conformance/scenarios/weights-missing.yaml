# One of a trigger's two functions does not exist.
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  HTTPTrigger/hello: {spec: {functionref: {type: function-weights, name: "", functionweights: {hello: 50, gone: 50}}}}
at_fault: HTTPTrigger/hello
cause: gone
steps:
- fix:
    edit:
      HTTPTrigger/hello: {spec: {functionref: {functionweights: {hello: 100, gone: null}}}}
