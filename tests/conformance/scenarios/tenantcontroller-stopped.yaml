# The tenant controller has no pod when the namespace gets its label.
releases: {"1.27": [dynamic]}
alone: true
labels: {}
before: |-
  stop tenantcontroller
  kubectl label namespace $NAME fission.io/managed=true
include: [environment.yaml, package.yaml, newdeploy.yaml, timetrigger.yaml]
request: {trigger: timetrigger/hello}
at_fault: Deployment/tenantcontroller
steps:
- fix:
    run: kubectl scale --namespace fission deployment/tenantcontroller --replicas 1
