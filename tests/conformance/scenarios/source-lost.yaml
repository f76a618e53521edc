# The build succeeded, and storagesvc has lost only the source.
releases: {"1.27": [static], "1.22": [static]}
objects:
- kind: Environment
  metadata: {name: text}
  spec:
    version: 3
    poolsize: 1
    runtime: {image: lab/runtime}
    builder: {image: lab/builder, command: /build}
run: |-
  fission package create --namespace $NAME --name hello --env text --src $NAME.zip
  fission function create --namespace $NAME --name hello --env text --pkg hello
  fission httptrigger create --namespace $NAME --name hello --function hello --url /$NAME
  await quiet
  lose source
  await 3
warns: Package/hello
steps:
- fix:
    run: fission package update --namespace $NAME --name hello --src $NAME.zip --force
