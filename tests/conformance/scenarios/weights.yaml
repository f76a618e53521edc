# A trigger that shares its requests between two functions.
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  HTTPTrigger/hello: {spec: {functionref: {type: function-weights, name: "", functionweights: {hello: 50, second: 50}}}}
objects:
- kind: Function
  metadata: {name: second}
  spec:
    InvokeStrategy: {StrategyType: execution, ExecutionStrategy: {ExecutorType: poolmgr}}
    environment: {name: text, namespace: $NAME}
    package: {packageref: {name: hello, namespace: $NAME}}
