# No quota controller runs in the lab, so it has its status already.
- apiVersion: v1
  kind: ResourceQuota
  metadata: {name: no-pods}
  spec: {hard: {pods: "0"}}
  status: {hard: {pods: "0"}, used: {pods: "0"}}
