- kind: KubernetesWatchTrigger
  metadata: {name: hello}
  spec: {namespace: $NAME, type: ReplicationController, functionref: {type: name, name: hello}}
