# A container function behind a prefix. 1.22 needs the Environment's empty name, and 1.27 refuses it.
apiVersion: fission.io/v1
kind: Function
metadata: {name: arcade}
spec:
  InvokeStrategy:
    StrategyType: execution
    ExecutionStrategy: {ExecutorType: container, MinScale: 1, MaxScale: 2}
  environment: {name: "", namespace: ""}
  package: {packageref: {name: "", namespace: ""}}
  podspec:
    containers:
      - {name: arcade, image: sample, ports: [{containerPort: 8080}]}
---
apiVersion: fission.io/v1
kind: HTTPTrigger
metadata: {name: site}
spec:
  prefix: /site
  relativeurl: ""
  methods: [GET]
  functionref: {type: name, name: arcade}
