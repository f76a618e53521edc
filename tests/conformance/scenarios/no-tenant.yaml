# Nobody labelled it, so no FissionTenant covers it.
releases: {"1.27": [dynamic]}
labels: {}
include: [environment.yaml, package.yaml, poolmgr.yaml]
run: |-
  fission httptrigger create --namespace $NAME --name hello --function hello --url /$NAME
  await router-resync
at_fault: Namespace/$NAME
steps:
# Each of the two ways out is tried, so the fault is made again after the first.
- heed: StillRouted
  run: |-
    fission httptrigger create --namespace $NAME --name hello --function hello --url /$NAME
    await router-resync
  at_fault: Namespace/$NAME
- fix: {}
