# Two tenants have one path, each for a host of its own.
neighbour:
  include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
  change:
    HTTPTrigger/hello: {spec: {relativeurl: /$NAME, host: b.example}}
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  HTTPTrigger/hello: {spec: {host: a.example}}
request: {path: /$NAME, host: a.example}
steps:
- tenant: $NAME-other
  request: {path: /$NAME, host: b.example}
