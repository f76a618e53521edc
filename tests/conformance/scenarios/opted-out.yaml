# Opted out of cluster mode, with a time trigger. An HTTP request would also leave the pool of opted-out-pool.
releases: {"1.27": [cluster]}
labels: {fission.io/managed: "true", fission.io/enabled: "false"}
include: [environment.yaml, package.yaml, newdeploy.yaml, timetrigger.yaml]
request: {trigger: timetrigger/hello}
at_fault: Namespace/$NAME
steps:
- fix:
    run: kubectl label namespace $NAME fission.io/enabled-
