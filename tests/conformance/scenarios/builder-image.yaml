# The builder's image cannot be pulled, and a source Package waits for it.
releases: {"1.27": [static]}
include: [source.yaml, poolmgr.yaml, trigger.yaml]
change:
  Environment/text: {spec: {builder: {image: lab/absent}}}
at_fault: Environment/text
cause: lab/absent
steps:
- fix:
    edit:
      Environment/text: {spec: {builder: {image: lab/builder}}}
