# The Environment asks for a node that does not exist.
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  Environment/text: {spec: {runtime: {podspec: {containers: [], nodeSelector: {disk: gold}}}}}
at_fault: Environment/text
cause: node affinity/selector
steps:
- fix:
    edit:
      Environment/text: {spec: {runtime: {podspec: null}}}
