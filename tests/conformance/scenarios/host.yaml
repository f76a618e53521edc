# A trigger for one host: asked with it, with a port as well, and with another.
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  HTTPTrigger/hello: {spec: {host: a.example}}
request: {path: /$NAME, host: a.example}
steps:
- request: {path: /$NAME, host: "a.example:31314"}
  at_fault: request
- request: {path: /$NAME, host: b.example}
  at_fault: request
