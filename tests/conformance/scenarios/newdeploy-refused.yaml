# Kubernetes refuses the function's Deployment, whose request for memory is above its limit.
include: [environment.yaml, package.yaml, newdeploy.yaml, trigger.yaml]
change:
  Function/hello: {spec: {resources: {requests: {memory: 256Mi}, limits: {memory: 128Mi}}}}
run: await 8
at_fault: Function/hello
cause: memory limit
steps:
- fix:
    edit:
      Function/hello: {spec: {resources: {limits: {memory: 256Mi}}}}
