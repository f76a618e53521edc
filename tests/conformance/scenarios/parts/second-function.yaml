- kind: Function
  metadata: {name: second}
  spec:
    InvokeStrategy: {StrategyType: execution, ExecutionStrategy: {ExecutorType: newdeploy, MinScale: 1, MaxScale: 1}}
    environment: {name: text, namespace: $NAME}
    package: {packageref: {name: second, namespace: $NAME}}
