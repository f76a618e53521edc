# A trigger's function is missing, so another tenant's prefix takes its requests.
releases: {"1.27": [dynamic]}
neighbour:
  include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
  change:
    HTTPTrigger/hello: {spec: {relativeurl: "", prefix: /$NAME}}
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  HTTPTrigger/hello: {spec: {relativeurl: /$NAME/report, functionref: {name: helo}}}
request: {path: /$NAME/report}
at_fault: HTTPTrigger/hello
cause: helo
steps:
- fix:
    edit:
      HTTPTrigger/hello: {spec: {functionref: {name: hello}}}
