# A ready-made archive on an Environment with the default pool. It wants the same prefix as arcade.
apiVersion: fission.io/v1
kind: Environment
metadata: {name: static}
spec: {version: 1, runtime: {image: sample}}
---
apiVersion: fission.io/v1
kind: Package
metadata: {name: pages}
spec:
  environment: {name: static, namespace: default}
  deployment: {type: literal, literal: c2FtcGxl}
status: {buildstatus: none}
---
apiVersion: fission.io/v1
kind: Function
metadata: {name: pages}
spec:
  InvokeStrategy: {StrategyType: execution, ExecutionStrategy: {ExecutorType: poolmgr}}
  environment: {name: static, namespace: default}
  package: {packageref: {name: pages, namespace: default}}
---
apiVersion: fission.io/v1
kind: HTTPTrigger
metadata: {name: site}
spec:
  prefix: /site
  keepPrefix: true
  relativeurl: ""
  methods: [GET, HEAD]
  functionref: {type: name, name: pages}
