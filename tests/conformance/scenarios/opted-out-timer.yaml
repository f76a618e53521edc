# Opted out of cluster mode, with a time trigger and no pool.
releases: {"1.27": [cluster]}
labels: {fission.io/managed: "true", fission.io/enabled: "false"}
include: [environment.yaml, package.yaml, newdeploy.yaml, timetrigger.yaml]
request: {trigger: timetrigger/hello}
at_fault: Namespace/$NAME
steps:
- fix: {}
