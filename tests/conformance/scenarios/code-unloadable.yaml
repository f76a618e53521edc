# The function's code cannot be loaded by its runtime. After fission/fission issue 101.
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  Package/hello: {spec: {deployment: {literal: dW5sb2FkYWJsZQ==}}}  # "unloadable"
run: |-
  await quiet
  call /$NAME
  call /$NAME
  call /$NAME
at_fault: Function/hello
cause: cannot be loaded
steps:
- fix:
    run: fission package update --namespace $NAME --name hello --code $NAME.txt --force
