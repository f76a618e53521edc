# A pooled function whose Environment keeps no pods.
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  Environment/text: {spec: {poolsize: 0}}
at_fault: Environment/text
cause: poolsize
steps:
- fix:
    edit:
      Environment/text: {spec: {poolsize: 1}}
