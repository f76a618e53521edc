# A newdeploy function with MinScale 0, whose first request starts it.
include: [environment.yaml, package.yaml, newdeploy.yaml, trigger.yaml]
change:
  Function/hello: {spec: {InvokeStrategy: {ExecutionStrategy: {MinScale: 0}}}}
