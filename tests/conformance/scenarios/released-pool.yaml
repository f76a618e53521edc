# The same with a pool, whose pods outlive the account that they started under.
modes: [dynamic]
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
request: {path: /$NAME}
steps:
- kubectl label namespace $NAME fission.io/managed-
- nsdash release $NAME
- kubectl label namespace $NAME fission.io/managed=true
- follow-advice
