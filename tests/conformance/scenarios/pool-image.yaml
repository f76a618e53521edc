# The runtime's image cannot be pulled.
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  Environment/text: {spec: {runtime: {image: lab/absent}}}
at_fault: Environment/text
cause: lab/absent
steps:
- fix:
    edit:
      Environment/text: {spec: {runtime: {image: lab/runtime}}}
