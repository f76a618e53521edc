# A function that is too large for its Package, so storagesvc holds it.
releases: {"1.27": [static], "1.22": [static]}
include: [environment.yaml]
run: |-
  fission package create --namespace $NAME --name hello --env text --deploy $NAME.zip
  fission function create --namespace $NAME --name hello --env text --pkg hello
  fission httptrigger create --namespace $NAME --name hello --function hello --url /$NAME
