- kind: Environment
  metadata: {name: text}
  spec: {version: 3, poolsize: 1, terminationGracePeriod: 1, runtime: {image: lab/runtime}}
