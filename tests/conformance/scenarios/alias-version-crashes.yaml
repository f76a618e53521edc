# The version that production is pinned to cannot start, while the Function's present spec runs well.
releases: {main: [dynamic]}
include: [environment.yaml, package.yaml, newdeploy.yaml, alias-trigger.yaml]
objects:
- kind: Environment
  metadata: {name: old}
  spec: {version: 3, poolsize: 0, terminationGracePeriod: 1, runtime: {image: lab/runtime}}
change:
  Function/hello: {spec: {versioning: {mode: auto}, environment: {name: old}}}
# The image breaks last. While the executor waits for the Function's own pod, it starts no version's.
run: |-
  alias prod hello-v1
  await quiet
  kubectl patch function hello --namespace $NAME --type merge --patch '{"spec": {"environment": {"name": "text"}}}'
  published hello-v2
  await quiet
  kubectl patch environment old --namespace $NAME --type merge --patch '{"spec": {"runtime": {"image": "lab/crash"}}}'
  await 5
  call /$NAME
  await 15
at_fault: FunctionVersion/hello-v1
steps:
- fix:
    edit:
      FunctionAlias/prod: {spec: {version: hello-v2}}
