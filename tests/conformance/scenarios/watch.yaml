# A watch trigger. Fission's Helm values list its namespace.
releases: {"1.27": [static, dynamic, cluster], "1.22": [static]}
listed: [static, dynamic, cluster]
include: [environment.yaml, package.yaml, poolmgr.yaml, watchtrigger.yaml]
request: {trigger: kuberneteswatchtrigger/hello}
