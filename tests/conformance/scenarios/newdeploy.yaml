# A function with a Deployment of its own.
releases: {"1.27": [static, dynamic, cluster], "1.22": [static]}
include: [environment.yaml, package.yaml, newdeploy.yaml, trigger.yaml]
