# A trigger with an Ingress. The lab has no ingress controller, so the request goes straight to the router.
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  HTTPTrigger/hello:
    metadata: {name: $NAME}  # Its Ingress takes this name, in Fission's namespace.
    spec: {createingress: true, ingressconfig: {host: $NAME.example, path: /$NAME}}
request: {path: /$NAME, host: $NAME.example}
