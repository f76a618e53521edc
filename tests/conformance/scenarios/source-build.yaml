# A function that is built from source. Fission's Helm values list its namespace.
releases: {"1.27": [static, dynamic, cluster], "1.22": [static]}
listed: [static, dynamic, cluster]
include: [source.yaml, poolmgr.yaml, trigger.yaml]
