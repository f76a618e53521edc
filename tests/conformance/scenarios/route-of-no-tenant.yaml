# An older trigger, in a namespace that Fission does not serve, has the same path as a tenant's.
modes: [dynamic]
include: [environment.yaml, package.yaml, poolmgr.yaml]
objects:
- kind: Function
  metadata: {name: hello, namespace: $NAME-older}
  spec:
    InvokeStrategy: {StrategyType: execution, ExecutionStrategy: {ExecutorType: poolmgr}}
    environment: {name: text, namespace: $NAME-older}
    package: {packageref: {name: hello, namespace: $NAME-older}}
request: {path: /$NAME, method: GET}
steps:
- |-
  fission httptrigger create --namespace $NAME-older --name hello --function hello --url /$NAME --method GET --method PUT
  await quiet
  fission httptrigger create --namespace $NAME --name hello --function hello --url /$NAME --method GET
  await router-resync
