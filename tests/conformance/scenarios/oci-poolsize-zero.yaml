# An OCI Package has a pool of its own, whatever its Environment's poolsize.
releases: {"1.27": [dynamic]}
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  Package/hello: {spec: {deployment: {type: oci, literal: null, oci: {image: registry.example/lab/code:1}}}}
  Environment/text: {spec: {poolsize: 0}}
