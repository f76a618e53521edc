# The runtime of a newdeploy function dies once and restarts. Nothing specialises it again. After fission/fission issue
# 1501.
include: [environment.yaml, package.yaml, newdeploy.yaml, trigger.yaml]
change:
  Package/hello: {spec: {deployment: {literal: ZnJhZ2lsZQ==}}}  # "fragile"
run: |-
  answered /$NAME
  call /$NAME?exit
  await 15
at_fault: Function/hello
cause: restart
steps:
- fix: {}
