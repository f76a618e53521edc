# The runtime exits as soon as it starts.
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  Environment/text: {spec: {runtime: {image: lab/crash}}}
at_fault: Environment/text
steps:
- fix:
    edit:
      Environment/text: {spec: {runtime: {image: lab/runtime}}}
