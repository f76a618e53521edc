# envFrom names one ConfigMap that is optional and one that is misspelt.
releases: {main: [dynamic]}
include: [settings.yaml, environment.yaml, package.yaml, newdeploy.yaml, trigger.yaml]
change:
  Function/hello: {spec: {envFrom: [{configMapRef: {name: extras, optional: true}}, {configMapRef: {name: setings}}]}}
at_fault: Function/hello
cause: setings
patience: 5
steps:
- fix:
    edit:
      Function/hello: {spec: {envFrom: [{configMapRef: {name: extras, optional: true}}, {configMapRef: {name: settings}}]}}
