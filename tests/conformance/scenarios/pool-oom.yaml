# The runtime is killed for its memory.
releases: {"1.27": [dynamic]}
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  Environment/text: {spec: {runtime: {image: lab/hungry}}}
at_fault: Environment/text
cause: memory
steps:
- fix:
    edit:
      Environment/text: {spec: {runtime: {image: lab/runtime}}}
