# A pool's Deployment is gone while its Environment stays. After fission/fission issue 1640.
releases: {"1.27": [static, dynamic], "1.22": [static]}
alone: true
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
run: |-
  answered /$NAME
  kubectl delete deployments --all --namespace $NAME
  kubectl delete pods --all --namespace $NAME
at_fault: Environment/text
steps:
- fix: {}
