# The build's command fails.
releases: {"1.27": [static], "1.22": [static]}
include: [source.yaml, poolmgr.yaml, trigger.yaml]
change:
  Package/hello: {spec: {buildcmd: /bin/false}}
at_fault: Package/hello
steps:
- fix:
    first: |-
      kubectl patch package hello --namespace $NAME --type merge --patch '{"spec": {"buildcmd": "/build"}}'
