# A function at zero replicas takes a variable from a Secret that does not exist.
releases: {main: [dynamic]}
include: [settings.yaml, environment.yaml, package.yaml, newdeploy.yaml, trigger.yaml]
change:
  Function/hello:
    spec:
      InvokeStrategy: {ExecutionStrategy: {MinScale: 0}}
      env: [{name: WORD, valueFrom: {secretKeyRef: {name: pasword, key: word}}}, {name: PLAIN, value: never-recorded}]
at_fault: Function/hello
cause: pasword
patience: 5
steps:
- fix:
    edit:
      Function/hello: {spec: {env: [{name: WORD, valueFrom: {secretKeyRef: {name: password, key: word}}}]}}
