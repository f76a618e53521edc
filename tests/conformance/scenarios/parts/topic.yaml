- kind: MessageQueueTrigger
  metadata: {name: hello}
  spec: {messageQueueType: statestore, topic: hello, contentType: text/plain, functionref: {type: name, name: second}}
