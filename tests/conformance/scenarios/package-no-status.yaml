# A Package that needs no build is created while buildermgr is in a crash loop.
releases: {"1.27": [static], "1.22": [static]}
alone: true
before: crash buildermgr
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
at_fault: Deployment/buildermgr
steps:
- fix:
    run: kubectl rollout undo --namespace fission deployment/buildermgr
    then: await 11  # It has no readiness probe, so nsdash trusts it only after ten seconds.
