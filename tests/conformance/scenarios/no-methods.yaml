# A trigger that lists no method.
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  HTTPTrigger/hello: {spec: {methods: null}}
at_fault: HTTPTrigger/hello
steps:
- fix:
    edit:
      HTTPTrigger/hello: {spec: {methods: [GET]}}
