# A build fails, and its source is then replaced by a ready archive, with kubectl. The Package stays failed. After
# fission/fission issue 2063.
include: [source.yaml, poolmgr.yaml, trigger.yaml]
change:
  Package/hello: {spec: {buildcmd: /bin/false}}
run: |-
  kubectl wait package/hello --namespace $NAME --for jsonpath={.status.buildstatus}=failed --timeout 280s
  kubectl patch package hello --namespace $NAME --type merge --patch '{"spec": {"source": null, "buildcmd": null, "deployment": {"type": "literal", "literal": "$TEXT"}}}'
at_fault: Package/hello
cause: no source
steps:
- fix: {}
