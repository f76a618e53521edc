# A function on a pool: asked while idle, and again while its pod serves.
releases: {"1.27": [static, dynamic, cluster], "1.22": [static]}
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
steps:
- await quiet
