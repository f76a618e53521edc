# Two newdeploy functions that split one host's traffic by weight. Their package has no status yet.
apiVersion: fission.io/v1
kind: Environment
metadata: {name: images}
spec: {version: 3, poolsize: 0, runtime: {image: sample}}
---
apiVersion: fission.io/v1
kind: Package
metadata: {name: resize}
spec:
  environment: {name: images, namespace: default}
  deployment: {type: literal, literal: c2FtcGxl}
---
apiVersion: fission.io/v1
kind: Function
metadata: {name: stable}
spec:
  InvokeStrategy:
    StrategyType: execution
    ExecutionStrategy: {ExecutorType: newdeploy, MinScale: 1, MaxScale: 4, SpecializationTimeout: 180}
  environment: {name: images, namespace: default}
  package: {functionName: stable, packageref: {name: resize, namespace: default}}
---
apiVersion: fission.io/v1
kind: Function
metadata: {name: trial}
spec:
  InvokeStrategy:
    StrategyType: execution
    ExecutionStrategy: {ExecutorType: newdeploy, MinScale: 0, MaxScale: 1}
  environment: {name: images, namespace: default}
  package: {functionName: trial, packageref: {name: resize, namespace: default}}
---
apiVersion: fission.io/v1
kind: HTTPTrigger
metadata: {name: thumbnail}
spec:
  host: images.example.com
  relativeurl: /thumbnails/{name}
  methods: [GET]
  functionref: {type: function-weights, name: "", functionweights: {stable: 90, trial: 10}}
