# A watch trigger in a tenant that was added at run time, where Fission gives the kubewatcher no rights.
releases: {"1.27": [dynamic]}
alone: true
include: [environment.yaml, package.yaml, poolmgr.yaml, watchtrigger.yaml]
request: {trigger: kuberneteswatchtrigger/hello}
at_fault: KubernetesWatchTrigger/hello
steps:
- fix: {}
