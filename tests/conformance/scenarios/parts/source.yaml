- kind: Environment
  metadata: {name: text}
  spec:
    version: 3
    poolsize: 1
    terminationGracePeriod: 1
    runtime: {image: lab/runtime}
    builder: {image: lab/builder, command: /build}
- kind: Package
  metadata: {name: hello}
  spec:
    environment: {name: text, namespace: $NAME}
    source: {type: literal, literal: $TEXT}
