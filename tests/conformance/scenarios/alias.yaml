# A route to an alias of a poolmgr function, before and after a newer version is published.
releases: {main: [dynamic]}
include: [environment.yaml, package.yaml, second-package.yaml, poolmgr.yaml, alias-trigger.yaml]
change:
  Function/hello: {spec: {versioning: {mode: auto}}}
run: alias prod hello-v1
steps:
- |-
  kubectl patch function hello --namespace $NAME --type merge --patch '{"spec": {"package": {"packageref": {"name": "second"}}}}'
  published hello-v2
