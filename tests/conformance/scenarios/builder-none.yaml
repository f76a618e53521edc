# A source Package whose Environment has no builder.
releases: {"1.27": [static]}
include: [source.yaml, poolmgr.yaml, trigger.yaml]
change:
  Environment/text: {spec: {builder: null}}
at_fault: Package/hello
cause: builder
steps:
- fix:
    edit:
      Environment/text: {spec: {builder: {image: lab/builder, command: /build}}}
