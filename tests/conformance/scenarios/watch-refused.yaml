# The kubewatcher may not watch what the trigger names. While it tries, it starts no other watch.
releases: {"1.22": [static]}
alone: true
before: revoke kubewatcher replicationcontrollers
listed: [static, dynamic, cluster]
include: [environment.yaml, package.yaml, poolmgr.yaml, watchtrigger.yaml]
request: {trigger: kuberneteswatchtrigger/hello}
at_fault: KubernetesWatchTrigger/hello
steps:
- fix:
    first: upgrade
