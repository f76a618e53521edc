# A function with a Deployment of its own.
include: [environment.yaml, package.yaml, newdeploy.yaml, trigger.yaml]
request: {path: /$NAME}
