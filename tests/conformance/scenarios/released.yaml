# Offboarded by force while it has a function with a Deployment of its own, and onboarded again.
releases: {"1.27": [dynamic]}
include: [environment.yaml, package.yaml, newdeploy.yaml, trigger.yaml]
steps:
- kubectl label namespace $NAME fission.io/managed-
- nsdash release $NAME
- heed: StillRouted
  run: await router-resync
  at_fault: request
- fix:
    then: |-
      kubectl label namespace $NAME fission.io/managed=true
      nsdash wait $NAME --for served
      fission httptrigger create --namespace $NAME --name hello --function hello --url /$NAME
