# The executor is in a crash loop.
releases: {"1.27": [dynamic]}
alone: true
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
run: |-
  await quiet
  crash executor
at_fault: Deployment/executor
steps:
- fix:
    run: kubectl rollout undo --namespace fission deployment/executor
