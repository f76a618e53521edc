# A watch trigger misspells its Function, and the kubewatcher of 1.22 ignores an edit.
releases: {"1.22": [static]}
listed: [static, dynamic, cluster]
include: [environment.yaml, package.yaml, poolmgr.yaml, watchtrigger.yaml]
request: {trigger: kuberneteswatchtrigger/hello}
change:
  KubernetesWatchTrigger/hello: {spec: {functionref: {name: helo}}}
at_fault: KubernetesWatchTrigger/hello
cause: replace --force
steps:
- fix:
    edit:
      KubernetesWatchTrigger/hello: {spec: {functionref: {name: hello}}}
    then: kubectl get -n $NAME kuberneteswatchtrigger/hello -o yaml | kubectl replace --force -f -
