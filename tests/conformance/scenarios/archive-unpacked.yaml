# The runtime needs its archive whole, and the Environment lacks keeparchive. After fission/fission issue 1641.
releases: {"1.27": [static], "1.22": [static]}  # In dynamic mode, ArchiveAtRisk would hide the result.
include: [environment.yaml]
run: |-
  pack packed
  fission package create --namespace $NAME --name hello --env text --deploy $NAME.zip
  fission function create --namespace $NAME --name hello --env text --pkg hello
  fission httptrigger create --namespace $NAME --name hello --function hello --url /$NAME
  await quiet
  call /$NAME
  call /$NAME
  call /$NAME
at_fault: Function/hello
cause: cannot be loaded
steps:
- fix:
    edit:
      Environment/text: {spec: {keeparchive: true}}
