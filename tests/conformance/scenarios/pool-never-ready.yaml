# The runtime runs, and never passes its readiness probe. Only time tells that from a slow start.
releases: {"1.27": [dynamic]}
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  Environment/text:
    spec:
      runtime:
        image: lab/silent
        container: {name: text, readinessProbe: {httpGet: {path: /, port: 8888}}}
run: await 300
patience: 3
at_fault: Environment/text
cause: text
steps:
- fix:
    edit:
      Environment/text: {spec: {runtime: {image: lab/runtime, container: null}}}
