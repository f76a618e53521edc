apiVersion: v2
name: nsdash
description: Onboards, verifies, repairs and offboards tenant namespaces on a Fission cluster.
type: application
version: 0.1.0
appVersion: 0.1.0
# ValidatingAdmissionPolicy is stable from 1.30.
kubeVersion: ">=1.30.0-0"
