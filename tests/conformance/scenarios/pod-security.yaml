# The namespace enforces the Pod Security level that refuses the pods of a default Fission.
before: kubectl label namespace $NAME pod-security.kubernetes.io/enforce=restricted
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
at_fault: Environment/text
cause: PodSecurity
steps:
- fix:
    run: kubectl label --overwrite namespace $NAME pod-security.kubernetes.io/enforce=baseline
