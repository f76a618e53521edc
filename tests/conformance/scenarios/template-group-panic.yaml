# The same on 1.22, where it takes the router down for everyone.
releases: {"1.22": [static]}
alone: true
neighbour:
  include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  HTTPTrigger/hello: {spec: {relativeurl: "/$NAME/{d:(asc|desc)}"}}
request: {path: /$NAME/asc}
at_fault: HTTPTrigger/hello
steps:
- tenant: $NAME-other
  request: {path: /$NAME-other}
  at_fault: Deployment/router
- fix:
    edit:
      HTTPTrigger/hello: {spec: {relativeurl: "/$NAME/{d:(?:asc|desc)}"}}
