# A watch trigger whose function's pool cannot start. The kubewatcher sends nothing else while it waits for that.
releases: {"1.27": [cluster]}
alone: true
listed: [static, dynamic, cluster]
include: [environment.yaml, package.yaml, poolmgr.yaml, watchtrigger.yaml]
request: {trigger: kuberneteswatchtrigger/hello}
change:
  Environment/text: {spec: {runtime: {image: lab/absent}}}
at_fault: Environment/text
cause: lab/absent
steps:
- fix:
    edit:
      Environment/text: {spec: {runtime: {image: lab/runtime}}}
