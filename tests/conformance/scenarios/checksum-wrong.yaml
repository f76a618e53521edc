# The stored archive does not have the checksum that its Package gives. After fission/fission issue 1151.
releases: {"1.27": [static], "1.22": [static]}  # In dynamic mode, ArchiveAtRisk would hide the result.
include: [environment.yaml]
run: |-
  fission package create --namespace $NAME --name hello --env text --deploy $NAME.zip
  kubectl patch package hello --namespace $NAME --type merge --patch '{"spec": {"deployment": {"checksum": {"sum": "0000000000000000000000000000000000000000000000000000000000000000"}}}}'
  fission function create --namespace $NAME --name hello --env text --pkg hello
  fission httptrigger create --namespace $NAME --name hello --function hello --url /$NAME
  await quiet
  call /$NAME
  call /$NAME
  call /$NAME
at_fault: Package/hello
cause: checksum
steps:
- fix:
    run: fission package update --namespace $NAME --name hello --deploy $NAME.zip --force
