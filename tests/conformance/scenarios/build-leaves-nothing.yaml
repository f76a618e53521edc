# The build's command succeeds, but puts nothing at $DEPLOY_PKG, so there is nothing to upload. After
# fission/fission issue 2778.
releases: {"1.27": [static]}  # A build is stored in storagesvc.
include: [source.yaml, poolmgr.yaml, trigger.yaml]
change:
  Package/hello: {spec: {buildcmd: /bin/true}}
run: |-
  kubectl wait package/hello --namespace $NAME --for jsonpath={.status.buildstatus}=failed --timeout 280s
  await quiet
  call /$NAME
  call /$NAME
  call /$NAME
at_fault: Package/hello
cause: DEPLOY_PKG
steps:
- fix:
    first: |-
      kubectl patch package hello --namespace $NAME --type merge --patch '{"spec": {"buildcmd": "/build"}}'
