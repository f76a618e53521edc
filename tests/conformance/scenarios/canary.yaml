# A canary moves all traffic to a second function.
values: {canaryDeployment.enabled: true, prometheus.serviceEndpoint: "http://10.244.0.1:9090"}
include: [environment.yaml, package.yaml, second-package.yaml, newdeploy.yaml, second-function.yaml, trigger.yaml, canary.yaml]
change:
  HTTPTrigger/hello: {spec: {functionref: {type: function-weights, name: "", functionweights: {hello: 100, second: 0}}}}
steps:
- roll_out hello
