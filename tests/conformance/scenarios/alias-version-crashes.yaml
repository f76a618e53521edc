# The version that production is pinned to cannot start, while the Function's present spec runs well.
releases: {main: [dynamic]}
alone: true  # Beside others, it may be looked at only after the executor has deleted the Deployment again.
include: [environment.yaml, package.yaml, second-package.yaml, newdeploy.yaml, alias-trigger.yaml]
change:
  Function/hello: {spec: {versioning: {mode: auto}}}
  Package/hello: {spec: {deployment: {literal: dW5sb2FkYWJsZQ==}}}
run: |-
  alias prod hello-v1
  kubectl patch function hello --namespace $NAME --type merge --patch '{"spec": {"package": {"packageref": {"name": "second"}}}}'
  published hello-v2
  call /$NAME
  await 90
at_fault: FunctionVersion/hello-v1
steps:
- fix:
    edit:
      FunctionAlias/prod: {spec: {version: hello-v2}}
