# A trigger with CORS settings, which 1.22 does not have.
releases: {"1.27": [dynamic]}
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  HTTPTrigger/hello: {spec: {corsConfig: {allowOrigins: ["https://a.example"], maxAge: 10m}}}
