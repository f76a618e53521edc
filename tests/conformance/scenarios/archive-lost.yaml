# storagesvc has lost the archive that the function runs.
releases: {"1.27": [static], "1.22": [static]}
include: [environment.yaml]
run: |-
  fission package create --namespace $NAME --name hello --env text --deploy $NAME.zip
  fission function create --namespace $NAME --name hello --env text --pkg hello
  fission httptrigger create --namespace $NAME --name hello --function hello --url /$NAME
  lose deployment
  await 3
at_fault: Package/hello
steps:
- fix:
    run: fission package update --namespace $NAME --name hello --deploy $NAME.zip --force
