# A watch trigger misspells its Function.
releases: {"1.27": [dynamic]}
listed: [static, dynamic, cluster]
include: [environment.yaml, package.yaml, poolmgr.yaml, watchtrigger.yaml]
request: {trigger: kuberneteswatchtrigger/hello}
change:
  KubernetesWatchTrigger/hello: {spec: {functionref: {name: helo}}}
at_fault: KubernetesWatchTrigger/hello
cause: helo
steps:
- fix:
    edit:
      KubernetesWatchTrigger/hello: {spec: {functionref: {name: hello}}}
