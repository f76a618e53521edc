# Another tenant's older template takes all the requests of an exact path.
releases: {"1.27": [dynamic]}
neighbour:
  include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
  change:
    HTTPTrigger/hello: {spec: {relativeurl: "/$NAME/{id}"}}
tenant: $NAME-other
request: {path: /$NAME/me}
steps:
- include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
  change:
    HTTPTrigger/hello: {spec: {relativeurl: /$NAME/me}}
  at_fault: HTTPTrigger/hello
- fix:
    edit:
      HTTPTrigger/hello: {spec: {relativeurl: /$NAME/me/own}}
  request: {path: /$NAME/me/own}
