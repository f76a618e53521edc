- kind: CanaryConfig
  metadata: {name: hello}
  spec:
    {trigger: hello, oldfunction: hello, newfunction: second, weightincrement: 50, duration: 8s, failurethreshold: 10, failureType: status-code}
  status: {status: pending}  # The CRD of 1.22 requires one.
