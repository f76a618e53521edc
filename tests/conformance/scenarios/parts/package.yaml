- kind: Package
  metadata: {name: hello}
  spec:
    environment: {name: text, namespace: $NAME}
    deployment: {type: literal, literal: $TEXT}
