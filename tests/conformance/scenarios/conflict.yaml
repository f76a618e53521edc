# Another tenant's older trigger has the same path. Before 1.26 the winner is undefined.
releases: {"1.27": [dynamic]}
neighbour:
  include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
  change:
    HTTPTrigger/hello: {spec: {relativeurl: /$NAME}}
tenant: $NAME-other
steps:
- include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
  at_fault: HTTPTrigger/hello
- fix:
    edit:
      HTTPTrigger/hello: {spec: {relativeurl: /$NAME/own}}
  request: {path: /$NAME/own}
