# The router is in a crash loop, and a time trigger goes through it too.
releases: {"1.27": [cluster]}
alone: true
include: [environment.yaml, package.yaml, newdeploy.yaml, timetrigger.yaml]
request: {trigger: timetrigger/hello}
run: crash router
at_fault: Deployment/router
steps:
- fix:
    run: kubectl rollout undo --namespace fission deployment/router
