# Only the pinned version still names a Secret, and somebody tidies that away.
releases: {main: [dynamic]}
include: [settings.yaml, environment.yaml, package.yaml, second-package.yaml, poolmgr.yaml, alias-trigger.yaml]
change:
  Function/hello: {spec: {versioning: {mode: auto}, secrets: [{name: password, namespace: $NAME}]}}
run: |-
  alias prod hello-v1
  kubectl patch function hello --namespace $NAME --type merge --patch '{"spec": {"secrets": null}}'
  published hello-v2
  kubectl delete secret password --namespace $NAME
at_fault: FunctionVersion/hello-v1
cause: password
steps:
- fix:
    edit:
      FunctionAlias/prod: {spec: {version: hello-v2}}
