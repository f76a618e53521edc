# The request has a slash that the trigger lacks.
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
request: {path: /$NAME/}
at_fault: request
steps:
- request: {path: /$NAME}
