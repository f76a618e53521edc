# A CORS origin has no scheme.
releases: {"1.27": [dynamic]}
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  HTTPTrigger/hello: {spec: {corsConfig: {allowOrigins: [a.example]}}}
at_fault: HTTPTrigger/hello
cause: a.example
steps:
- fix:
    edit:
      HTTPTrigger/hello: {spec: {corsConfig: {allowOrigins: ["https://a.example"]}}}
