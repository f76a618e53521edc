# The executor has no pod, and a function's own Deployment runs, but has had no request.
releases: {"1.27": [cluster]}
alone: true
include: [environment.yaml, package.yaml, newdeploy.yaml, trigger.yaml]
run: |-
  await quiet
  stop executor
at_fault: Deployment/executor
steps:
- fix:
    run: kubectl scale --namespace fission deployment/executor --replicas 1
