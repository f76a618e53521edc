- kind: Function
  metadata: {name: hello}
  spec:
    InvokeStrategy: {StrategyType: execution, ExecutionStrategy: {ExecutorType: poolmgr}}
    environment: {name: text, namespace: $NAME}
    package: {packageref: {name: hello, namespace: $NAME}}
