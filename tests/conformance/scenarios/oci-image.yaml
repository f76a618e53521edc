# An OCI Package whose image cannot be pulled. Its pool is made only at the first request.
releases: {"1.27": [dynamic]}
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  Package/hello: {spec: {deployment: {type: oci, literal: null, oci: {image: registry.example/lab/absent:1}}}}
run: |-
  await quiet
  call /$NAME
at_fault: Package/hello
cause: lab/absent
steps:
- fix:
    edit:
      Package/hello: {spec: {deployment: {type: oci, literal: null, oci: {image: registry.example/lab/code:1}}}}
