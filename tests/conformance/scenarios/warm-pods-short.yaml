# A function asks for two warm pods, and the quota has room for one.
releases: {main: [dynamic]}
values: {executor.provisionedConcurrency.enabled: true, executor.provisionedConcurrency.reconcileInterval: 5s}
include: [quota.yaml, environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  ResourceQuota/no-pods: {spec: {hard: {pods: "1"}}, status: {hard: {pods: "1"}}}
  Function/hello: {spec: {provisionedConcurrency: {target: 2}}}
run: await 135
warns: Function/hello
cause: fewer warm pods
steps:
- fix:
    run: kubectl delete resourcequota no-pods --namespace $NAME
