# An async route on a Fission that has the feature off, as it is by default.
releases: {main: [dynamic]}
alone: true
before: set asyncInvocation.enabled=false
include: [environment.yaml, package.yaml, newdeploy.yaml, trigger.yaml]
change:
  HTTPTrigger/hello: {spec: {invocationMode: async}}
at_fault: HTTPTrigger/hello
cause: asyncInvocation.enabled
steps:
- fix:
    edit:
      HTTPTrigger/hello: {spec: {invocationMode: null}}
