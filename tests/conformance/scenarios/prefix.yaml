# A prefix: asked below it, at it, and for a longer word.
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  HTTPTrigger/hello: {spec: {relativeurl: "", prefix: /$NAME}}
request: {path: /$NAME/a/b}
steps:
- request: {path: /$NAME}
- request: {path: /$NAMEed}
  at_fault: request
