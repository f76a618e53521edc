# A container function. No one manifest of it suits both releases, so Fission's command line writes it.
releases: {"1.27": [static, dynamic, cluster], "1.22": [static]}
run: |-
  fission function run-container --namespace $NAME --name hello --port 8888 --image lab/server
  fission httptrigger create --namespace $NAME --name hello --function hello --url /$NAME
