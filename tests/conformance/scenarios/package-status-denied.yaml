# buildermgr may not write a Package's status, which is a subresource in 1.27. The right goes before the label comes:
# nsdash watches no Roles, so it would otherwise notice only at its next resync.
releases: {"1.27": [static]}
alone: true
labels: {}
before: |-
  revoke buildermgr packages/status
  kubectl label namespace $NAME fission.io/managed=true
include: [source.yaml, poolmgr.yaml, trigger.yaml]
patience: 6
at_fault: ServiceAccount/fission-buildermgr
cause: packages
steps:
- fix:
    run: upgrade
