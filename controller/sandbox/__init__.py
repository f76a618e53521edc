"""A real Kubernetes control plane on loopback, behind the demo and the tests."""
