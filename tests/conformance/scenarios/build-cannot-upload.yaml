# Good source is built while storagesvc has no pod, so the upload fails and the Package stays failed. After a comment on
# fission/fission issue 2490.
releases: {"1.27": [static]}  # A build is stored in storagesvc.
alone: true
before: stop storagesvc
include: [source.yaml, poolmgr.yaml, trigger.yaml]
run: |-
  kubectl wait package/hello --namespace $NAME --for jsonpath={.status.buildstatus}=failed --timeout 280s
  await quiet
  call /$NAME
  call /$NAME
  call /$NAME
at_fault: Package/hello
cause: storagesvc
steps:
- fix:
    first: |-
      kubectl scale --namespace fission deployment/storagesvc --replicas 1
      kubectl rollout status --namespace fission deployment/storagesvc --timeout 120s
      await 3
