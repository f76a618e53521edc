# An init container of the pool fails.
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  Environment/text: {spec: {runtime: {podspec: {containers: [], initContainers: [{name: prepare, image: lab/crash}]}}}}
at_fault: Environment/text
cause: prepare
steps:
- fix:
    edit:
      Environment/text: {spec: {runtime: {podspec: {containers: [], initContainers: [{name: prepare, image: lab/done}]}}}}
