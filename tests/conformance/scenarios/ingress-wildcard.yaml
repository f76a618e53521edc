# A trigger's ingress host is a wildcard. The webhook of 1.22 refuses it.
releases: {"1.27": [dynamic]}
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  HTTPTrigger/hello:
    metadata: {name: $NAME}  # Its Ingress takes this name, in Fission's namespace.
    spec: {createingress: true, ingressconfig: {host: "*.$NAME.example", path: /$NAME}}
request: {path: /$NAME, host: a.$NAME.example}
at_fault: HTTPTrigger/$NAME
steps:
- fix:
    edit:
      HTTPTrigger/$NAME: {spec: {ingressconfig: {host: a.$NAME.example}}}
