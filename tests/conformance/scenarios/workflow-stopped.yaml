# The service that runs workflows has no pod.
releases: {main: [dynamic]}
values: {statestore.enabled: true, statestore.mode: embedded, workflows.enabled: true}
alone: true
include: [environment.yaml, package.yaml, newdeploy.yaml, workflow.yaml]
request: {trigger: workflow/hello}
run: |-
  await quiet
  stop workflow
at_fault: Deployment/workflow
steps:
- fix: {}
