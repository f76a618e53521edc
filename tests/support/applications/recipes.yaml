# Two pooled functions that share one source package, whose build has long been pending.
apiVersion: fission.io/v1
kind: Environment
metadata: {name: python}
spec:
  version: 3
  poolsize: 2
  runtime: {image: sample}
  builder: {image: sample-builder, command: build}
---
apiVersion: fission.io/v1
kind: Package
metadata: {name: recipes}
spec:
  environment: {name: python, namespace: default}
  source: {type: url, url: "archive://recipes"}
  deployment: {checksum: {}}
status: {buildstatus: pending, lastUpdateTimestamp: "2020-01-01T00:00:00Z"}
---
apiVersion: fission.io/v1
kind: Function
metadata: {name: add}
spec:
  InvokeStrategy: {StrategyType: execution, ExecutionStrategy: {ExecutorType: poolmgr}}
  environment: {name: python, namespace: default}
  package: {functionName: recipes.add, packageref: {name: recipes, namespace: default}}
---
apiVersion: fission.io/v1
kind: Function
metadata: {name: show}
spec:
  InvokeStrategy: {StrategyType: execution, ExecutionStrategy: {ExecutorType: poolmgr}}
  environment: {name: python, namespace: default}
  package: {functionName: recipes.show, packageref: {name: recipes, namespace: default}}
---
apiVersion: fission.io/v1
kind: HTTPTrigger
metadata: {name: add}
spec:
  relativeurl: /recipes
  method: POST  # The older field.
  functionref: {type: name, name: add}
---
apiVersion: fission.io/v1
kind: HTTPTrigger
metadata: {name: show}
spec:
  relativeurl: /recipes/{id:[0-9]+}
  methods: [GET]
  functionref: {type: name, name: show}
