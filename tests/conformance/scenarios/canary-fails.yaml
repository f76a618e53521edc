# The second function fails its requests, so the canary puts all traffic back.
values: {canaryDeployment.enabled: true, prometheus.serviceEndpoint: "http://10.244.0.1:9090"}
include: [environment.yaml, package.yaml, second-package.yaml, newdeploy.yaml, second-function.yaml, trigger.yaml, canary.yaml]
change:
  HTTPTrigger/hello: {spec: {functionref: {type: function-weights, name: "", functionweights: {hello: 100, second: 0}}}}
  Package/second: {spec: {deployment: {literal: cmVhZCAvbm9uZQ==}}}  # read /none
run: |-
  await quiet
  roll_out hello
  kubectl delete function second --namespace $NAME
  kubectl patch httptrigger hello --namespace $NAME --type merge --patch '{"spec": {"functionref": {"functionweights": {"second": null}}}}'
warns: CanaryConfig/hello
cause: failed
steps:
- fix: {}
