# A function's internal URL, on the router's public port, and that of a function that does not exist.
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
request: {path: /fission-function/$NAME/hello, host: router.fission}
at_fault: request
steps:
- request: {path: /fission-function/$NAME/helo, host: router.fission}
  at_fault: request
- fix: {}
  request: {path: /$NAME}
