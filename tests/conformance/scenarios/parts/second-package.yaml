- kind: Package
  metadata: {name: second}
  spec:
    environment: {name: text, namespace: $NAME}
    deployment: {type: literal, literal: c2Vjb25k}
