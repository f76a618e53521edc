# A function asks for state on a Fission that keeps none, as by default.
releases: {main: [dynamic]}
include: [environment.yaml, package.yaml, newdeploy.yaml, trigger.yaml]
change:
  Function/hello: {spec: {state: {keyspace: hello}}}
warns: Function/hello
cause: spec.state
steps:
- fix:
    edit:
      Function/hello: {spec: {state: null}}
