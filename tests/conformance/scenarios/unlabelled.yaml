# Nobody labelled it.
modes: [static, cluster]
labels: {}
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
request: {path: /$NAME}
