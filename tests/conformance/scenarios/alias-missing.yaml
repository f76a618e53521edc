# A route names an alias that nobody has made.
releases: {main: [dynamic]}
include: [environment.yaml, package.yaml, second-package.yaml, poolmgr.yaml, alias-trigger.yaml]
change:
  Function/hello: {spec: {versioning: {mode: auto}}}
run: alias production hello-v1
at_fault: HTTPTrigger/hello
cause: prod
steps:
- fix:
    edit:
      HTTPTrigger/hello: {spec: {functionref: {alias: production}}}
