# More requests arrive at once than concurrency allows. After fission/fission issue 1852.
releases: {"1.27": [dynamic]}
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  Package/hello: {spec: {deployment: {literal: c2xlZXAgNA==}}}  # "sleep 4"
  Function/hello: {spec: {concurrency: 1, requestsPerPod: 1}}
run: |-
  answered /$NAME
  burst /$NAME 6
at_fault: Function/hello
cause: concurrency
steps:
- fix:
    edit:
      Function/hello: {spec: {concurrency: 10}}
