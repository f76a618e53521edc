# The pod that the function takes from its pool uses up the quota, so the pool stays empty.
listed: [static, dynamic]  # Or each request would need a new pod.
at_fault: request
objects:
- apiVersion: v1  # No quota controller runs in the lab, so it has its status already.
  kind: ResourceQuota
  metadata: {name: one-pod}
  spec: {hard: {pods: "1"}}
  status: {hard: {pods: "1"}, used: {pods: "0"}}
steps:
- include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
  run: answered /$NAME
  warns: Environment/text
- fix:
    run: kubectl delete resourcequota one-pod --namespace $NAME
