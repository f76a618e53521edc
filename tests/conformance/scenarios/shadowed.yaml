# Another tenant's prefix has a host, so it goes before an exact path that has none.
releases: {"1.27": [dynamic]}
neighbour:
  include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
  change:
    HTTPTrigger/hello: {spec: {relativeurl: "", prefix: /$NAME, host: a.example}}
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  HTTPTrigger/hello: {spec: {relativeurl: /$NAME/report}}
request: {path: /$NAME/report, host: a.example}
at_fault: HTTPTrigger/hello
steps:
- fix:
    edit:
      HTTPTrigger/hello: {spec: {host: a.example}}
