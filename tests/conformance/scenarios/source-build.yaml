# A function that is built from source. Fission's Helm values list its namespace.
include: [source.yaml, poolmgr.yaml, trigger.yaml]
listed: [static, dynamic, cluster]
request: {path: /$NAME}
