# A quota refuses the pool's pods.
include: [quota.yaml, environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
at_fault: Environment/text
cause: no-pods
steps:
- fix:
    run: kubectl delete resourcequota no-pods --namespace $NAME
