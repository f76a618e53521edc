# The Environment has no builder. On 1.22 the build counts as running, and never notices a new builder.
releases: {"1.22": [static]}
include: [source.yaml, poolmgr.yaml, trigger.yaml]
change:
  Environment/text: {spec: {builder: null}}
patience: 3
at_fault: Package/hello
cause: buildstatus
steps:
- fix:
    edit:
      Environment/text: {spec: {builder: {image: lab/builder, command: /build}}}
    then: |-
      await quiet
      kubectl patch -n $NAME package/hello --type merge -p '{"status":{"buildstatus":"pending"}}'
