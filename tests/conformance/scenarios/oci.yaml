# A Package that is an OCI image, which 1.22 does not have.
releases: {"1.27": [dynamic]}
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  Package/hello: {spec: {deployment: {type: oci, literal: null, oci: {image: registry.example/lab/code:1}}}}
