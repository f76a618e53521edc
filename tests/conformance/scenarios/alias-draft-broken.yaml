# The Function's next build fails, while production is pinned to a version that answers.
releases: {main: [dynamic]}
include: [environment.yaml, package.yaml, poolmgr.yaml, alias-trigger.yaml]
change:
  Function/hello: {spec: {versioning: {mode: auto}}}
run: |-
  alias prod hello-v1
  kubectl patch package hello --namespace $NAME --subresource status --type merge --patch '{"status": {"buildstatus": "failed"}}'
warns: Package/hello
cause: Only published versions
steps:
- fix: {}
