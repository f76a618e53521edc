# The function takes longer than its functionTimeout. After fission/fission issue 1555.
alone: true  # Beside others, its cold start may take longer than its functionTimeout too.
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  Package/hello: {spec: {deployment: {literal: c2xlZXAgNA==}}}  # "sleep 4"
  Function/hello: {spec: {functionTimeout: 2}}
run: |-
  await quiet
  call /$NAME
  call /$NAME
  call /$NAME
at_fault: Function/hello
cause: functionTimeout
steps:
- fix:
    edit:
      Function/hello: {spec: {functionTimeout: 60}}
