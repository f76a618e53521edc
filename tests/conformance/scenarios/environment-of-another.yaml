# The Function uses another tenant's Environment. The webhook of 1.27 refuses such a Function.
releases: {"1.22": [static]}
neighbour:
  include: [environment.yaml]
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  Function/hello: {spec: {environment: {name: text, namespace: $NAME-other}}}
at_fault: Function/hello
steps:
- fix:
    edit:
      Function/hello: {spec: {environment: {name: text, namespace: $NAME}}}
