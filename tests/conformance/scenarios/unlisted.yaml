# It has the label, and is not in static Fission's Helm values.
modes: [static]
listed: []
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
request: {path: /$NAME}
