- kind: HTTPTrigger
  metadata: {name: hello}
  spec: {relativeurl: /$NAME, methods: [GET], functionref: {type: name, name: hello, alias: prod}}
