# Nobody labelled it.
releases: {"1.27": [static, cluster], "1.22": [static]}
labels: {}
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
steps:
- heed: NotLabelled
