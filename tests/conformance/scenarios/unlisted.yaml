# It has the label, and is not in static Fission's Helm values.
releases: {"1.27": [static], "1.22": [static]}
alone: true
listed: []
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
at_fault: Namespace/$NAME
steps:
- fix:
    run: upgrade_as_printed
