# Kubernetes refuses the pool's Deployment for a fault that nsdash has no rule for, so only the executor's log has it.
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  Environment/text: {spec: {runtime: {podspec: {containers: [{name: text, volumeMounts: [{name: data, mountPath: /data}]}]}}}}
run: await 8
at_fault: Environment/text
cause: volumeMounts
steps:
- fix:
    edit:
      Environment/text: {spec: {runtime: {podspec: null}}}
