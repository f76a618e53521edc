# A function on a pool: asked while idle, and again while its pod serves.
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
request: {path: /$NAME}
steps:
- await quiet
