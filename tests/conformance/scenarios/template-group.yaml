# A variable's pattern has a capturing group.
releases: {"1.27": [dynamic]}
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  HTTPTrigger/hello: {spec: {relativeurl: "/$NAME/{d:(asc|desc)}"}}
request: {path: /$NAME/asc}
