# A time trigger misspells its alias. Fission marks it Ready all the same.
releases: {main: [dynamic]}
include: [environment.yaml, package.yaml, newdeploy.yaml, timetrigger.yaml]
request: {trigger: timetrigger/hello}
change:
  Function/hello: {spec: {versioning: {mode: auto}}}
  TimeTrigger/hello: {spec: {functionref: {alias: prd}}}
run: alias prod hello-v1
at_fault: TimeTrigger/hello
cause: prd
steps:
- fix:
    edit:
      TimeTrigger/hello: {spec: {functionref: {alias: prod}}}
