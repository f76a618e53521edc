# The Environment changes under a published version.
releases: {main: [dynamic]}
include: [environment.yaml, package.yaml, second-package.yaml, poolmgr.yaml, alias-trigger.yaml]
change:
  Function/hello: {spec: {versioning: {mode: auto}}}
run: |-
  alias prod hello-v1
  kubectl patch environment text --namespace $NAME --type merge --patch '{"spec": {"runtime": {"image": "lab/runtime:2"}}}'
warns: FunctionAlias/prod
cause: Environment has changed
steps:
- fix:
    first: |-
      kubectl patch function hello --namespace $NAME --type merge --patch '{"spec": {"package": {"packageref": {"name": "second"}}}}'
      published hello-v2
    edit:
      FunctionAlias/prod: {spec: {version: hello-v2}}
