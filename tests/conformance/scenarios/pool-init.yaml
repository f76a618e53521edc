# An init container of the pool succeeds.
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  Environment/text: {spec: {runtime: {podspec: {containers: [], initContainers: [{name: prepare, image: lab/done}]}}}}
