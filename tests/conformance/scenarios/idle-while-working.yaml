# A newdeploy function with MinScale 0 works for longer than its idletimeout, so its pod is taken away in mid-request.
# After fission/fission issue 2992.
releases: {"1.27": [dynamic]}
alone: true  # Beside others, its pod may take longer to start than its idletimeout.
include: [environment.yaml, package.yaml, newdeploy.yaml, trigger.yaml]
change:
  # "sleep 24"
  Package/hello: {spec: {deployment: {literal: c2xlZXAgMjQ=}}}
  Function/hello: {spec: {idletimeout: 12, functionTimeout: 60, InvokeStrategy: {ExecutionStrategy: {MinScale: 0}}}}
run: |-
  await quiet
  burst /$NAME 4
at_fault: Function/hello
cause: idle
steps:
- fix:
    edit:
      Function/hello: {spec: {idletimeout: 120}}
