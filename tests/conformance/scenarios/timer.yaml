# A time trigger.
releases: {"1.27": [static, dynamic, cluster], "1.22": [static]}
include: [environment.yaml, package.yaml, newdeploy.yaml, timetrigger.yaml]
request: {trigger: timetrigger/hello}
