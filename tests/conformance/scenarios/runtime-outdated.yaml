# The runtime's image refuses a field of Fission's load request, so it can load no function at all. The code is sound.
# After a comment on fission/environments issue 269.
releases: {"1.27": [dynamic]}
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  Environment/text: {spec: {runtime: {image: lab/outdated}}}
run: |-
  await quiet
  call /$NAME
  call /$NAME
  call /$NAME
at_fault: Function/hello
cause: unknown field in the load request
steps:
- fix:
    edit:
      Environment/text: {spec: {runtime: {image: lab/runtime}}}
