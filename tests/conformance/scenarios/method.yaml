# A request with a method that the trigger lists, and with one that it does not.
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  HTTPTrigger/hello: {spec: {methods: [GET, PUT, POST]}}
request: {path: /$NAME, method: POST}
steps:
- request: {path: /$NAME, method: DELETE}
  at_fault: request
