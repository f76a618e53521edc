# An older trigger, in a namespace that Fission does not serve, has the same path as a tenant's.
releases: {"1.27": [dynamic]}
include: [environment.yaml, package.yaml, poolmgr.yaml]
objects:
- kind: Environment
  metadata: {name: text, namespace: $NAME-older}
  spec: {version: 3, poolsize: 1, runtime: {image: lab/runtime}}
- kind: Package
  metadata: {name: hello, namespace: $NAME-older}
  spec:
    environment: {name: text, namespace: $NAME-older}
    deployment: {type: literal, literal: $TEXT}
- kind: Function
  metadata: {name: hello, namespace: $NAME-older}
  spec:
    InvokeStrategy: {StrategyType: execution, ExecutionStrategy: {ExecutorType: poolmgr}}
    environment: {name: text, namespace: $NAME-older}
    package: {packageref: {name: hello, namespace: $NAME-older}}
run: |-
  fission httptrigger create --namespace $NAME-older --name hello --function hello --url /$NAME --method GET --method PUT
  await quiet
  fission httptrigger create --namespace $NAME --name hello --function hello --url /$NAME
  await router-resync
at_fault: HTTPTrigger/hello
steps:
# Each of the two ways out is tried, so the fault is made again after the first.
- heed: StillRouted
  run: |-
    kubectl delete httptrigger hello --namespace $NAME
    fission httptrigger create --namespace $NAME-older --name hello --function hello --url /$NAME --method GET --method PUT
    await quiet
    fission httptrigger create --namespace $NAME --name hello --function hello --url /$NAME
    await router-resync
  at_fault: HTTPTrigger/hello
- fix:
    edit:
      HTTPTrigger/hello: {spec: {relativeurl: /$NAME/own}}
  request: {path: /$NAME/own}
