# A variable with a hyphen in its name.
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  HTTPTrigger/hello: {spec: {relativeurl: "/$NAME/{user-id}"}}
request: {path: /$NAME/7}
at_fault: HTTPTrigger/hello
steps:
- fix:
    edit:
      HTTPTrigger/hello: {spec: {relativeurl: "/$NAME/{user}"}}
