# A time trigger whose schedule cannot be parsed. The webhook of 1.22 refuses it.
releases: {"1.27": [dynamic]}
include: [environment.yaml, package.yaml, newdeploy.yaml, timetrigger.yaml]
request: {trigger: timetrigger/hello}
change:
  TimeTrigger/hello: {spec: {cron: every night}}
at_fault: TimeTrigger/hello
steps:
- fix:
    edit:
      TimeTrigger/hello: {spec: {cron: "@every 2s"}}
