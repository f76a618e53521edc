# buildermgr may not write a Package's status, which is a subresource in 1.27. The right goes after nsdash has
# proved it.
releases: {"1.27": [static]}
alone: true
before: |-
  nsdash wait $NAME
  revoke buildermgr packages/status
include: [source.yaml, poolmgr.yaml, trigger.yaml]
patience: 6
at_fault: ServiceAccount/fission-buildermgr
cause: packages
steps:
- fix:
    run: upgrade
