- kind: TimeTrigger
  metadata: {name: hello}
  spec: {cron: "@every 2s", method: POST, functionref: {type: name, name: hello}}
