# The router's new pod cannot be pulled, and the old one goes on serving.
releases: {"1.27": [cluster]}
alone: true
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
run: kubectl set image --namespace fission deployment/router router=lab/absent
