# Specs that Fission's command line wrote are applied with kubectl, so the source is never uploaded and the Package
# keeps its archive:// placeholder. After fission/fission issue 1687.
releases: {"1.27": [static]}  # A build is stored in storagesvc.
include: [source.yaml, poolmgr.yaml, trigger.yaml]
change:
  Package/hello: {spec: {source: {type: url, url: "archive://hello-source", literal: null}}}
run: |-
  kubectl wait package/hello --namespace $NAME --for jsonpath={.status.buildstatus}=failed --timeout 280s
  await quiet
  call /$NAME
  call /$NAME
  call /$NAME
at_fault: Package/hello
cause: fission spec apply
steps:
- fix:
    run: fission package update --namespace $NAME --name hello --src $NAME.txt --force
