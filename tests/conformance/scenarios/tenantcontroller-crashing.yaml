# The tenant controller is in a crash loop when the namespace gets its label.
releases: {"1.27": [dynamic]}
alone: true
labels: {}
before: |-
  crash tenantcontroller
  kubectl label namespace $NAME fission.io/managed=true
include: [environment.yaml, package.yaml, newdeploy.yaml, timetrigger.yaml]
request: {trigger: timetrigger/hello}
at_fault: Deployment/tenantcontroller
steps:
- fix:
    run: kubectl rollout undo --namespace fission deployment/tenantcontroller
    then: await 11  # It has no readiness probe, so nsdash trusts it only after ten seconds.
