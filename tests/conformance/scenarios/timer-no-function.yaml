# A time trigger misspells its Function.
include: [environment.yaml, package.yaml, newdeploy.yaml, timetrigger.yaml]
request: {trigger: timetrigger/hello}
change:
  TimeTrigger/hello: {spec: {functionref: {name: helo}}}
at_fault: TimeTrigger/hello
cause: helo
steps:
- fix:
    edit:
      TimeTrigger/hello: {spec: {functionref: {name: hello}}}
