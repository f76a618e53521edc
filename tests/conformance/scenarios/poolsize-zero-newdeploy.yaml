# A newdeploy function needs no pool.
include: [environment.yaml, package.yaml, newdeploy.yaml, trigger.yaml]
change:
  Environment/text: {spec: {poolsize: 0}}
