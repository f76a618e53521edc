- kind: Workflow
  metadata: {name: hello}
  spec:
    startAt: greet
    states:
      greet: {type: Task, function: {type: name, name: hello}, end: true}
