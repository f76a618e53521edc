# A path with a variable, and one that must be a number.
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  HTTPTrigger/hello: {spec: {relativeurl: "/$NAME/{user}/{n:[0-9]+}"}}
request: {path: /$NAME/ann/7}
steps:
- request: {path: /$NAME/ann/seven}
  at_fault: request
