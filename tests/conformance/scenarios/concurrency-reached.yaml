# More requests arrive at once than concurrency allows. After fission/fission issue 1852.
listed: [static, dynamic]  # Otherwise 1.27 would never use its one pod again.
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  Package/hello: {spec: {deployment: {literal: c2xlZXAgNA==}}}  # "sleep 4"
  Function/hello: {spec: {concurrency: 1, requestsPerPod: 1}}
run: |-
  answered /$NAME
  burst /$NAME 10
  answered /$NAME
at_fault: Function/hello
cause: concurrency
warns: Function/hello  # If this one request is answered all the same.
steps:
- fix:
    edit:
      Function/hello: {spec: {concurrency: 10}}
