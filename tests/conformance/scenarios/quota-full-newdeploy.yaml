# The function's one pod uses up the quota. It answers, and can neither scale up nor be updated.
at_fault: request
objects:
- apiVersion: v1  # No quota controller runs in the lab, so it has its status already.
  kind: ResourceQuota
  metadata: {name: one-pod}
  spec: {hard: {pods: "1"}}
  status: {hard: {pods: "1"}, used: {pods: "0"}}
steps:
- include: [environment.yaml, package.yaml, newdeploy.yaml, trigger.yaml]
  change:
    Environment/text: {spec: {poolsize: 0}}
  warns: ResourceQuota/one-pod
- fix:
    edit:
      ResourceQuota/one-pod: {spec: {hard: {pods: "5"}}}
