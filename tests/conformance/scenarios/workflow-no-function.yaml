# A workflow's task misspells its Function.
releases: {main: [dynamic]}
values: {statestore.enabled: true, statestore.mode: embedded, workflows.enabled: true}
include: [environment.yaml, package.yaml, newdeploy.yaml, workflow.yaml]
request: {trigger: workflow/hello}
change:
  Workflow/hello: {spec: {states: {greet: {function: {name: helo}}}}}
at_fault: Workflow/hello
cause: helo
steps:
- fix:
    edit:
      Workflow/hello: {spec: {states: {greet: {function: {name: hello}}}}}
