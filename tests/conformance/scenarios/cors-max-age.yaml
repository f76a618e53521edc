# A CORS maxAge has no unit.
releases: {"1.27": [dynamic]}
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  HTTPTrigger/hello: {spec: {corsConfig: {allowOrigins: ["*"], maxAge: "600"}}}
at_fault: HTTPTrigger/hello
cause: "600"
steps:
- fix:
    edit:
      HTTPTrigger/hello: {spec: {corsConfig: {maxAge: 600s}}}
