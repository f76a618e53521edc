# The builder's image cannot be pulled. On 1.22 the build counts as running, and is tied to that builder.
releases: {"1.22": [static]}
include: [source.yaml, poolmgr.yaml, trigger.yaml]
change:
  Environment/text: {spec: {builder: {image: lab/absent}}}
at_fault: Environment/text
cause: buildstatus
steps:
- fix:
    edit:
      Environment/text: {spec: {builder: {image: lab/builder}}}
    then: |-
      kubectl wait -n $NAME package/hello --for jsonpath={.status.buildstatus}=failed --timeout 60s
      kubectl patch -n $NAME package/hello --type merge -p '{"status":{"buildstatus":"pending"}}'
