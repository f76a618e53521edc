# A canary moves an alias from one version to the next.
releases: {main: [dynamic]}
values: {canaryDeployment.enabled: true, prometheus.serviceEndpoint: "http://10.244.0.1:9090"}
include: [environment.yaml, package.yaml, second-package.yaml, newdeploy.yaml, alias-trigger.yaml]
change:
  Function/hello: {spec: {versioning: {mode: auto}}}
run: |-
  alias prod hello-v1
  kubectl patch function hello --namespace $NAME --type merge --patch '{"spec": {"package": {"packageref": {"name": "second"}}}}'
  published hello-v2
steps:
- include: [canary.yaml]
  change:
    CanaryConfig/hello: {spec: {oldfunction: hello-v1, newfunction: hello-v2}}
- roll_out hello
