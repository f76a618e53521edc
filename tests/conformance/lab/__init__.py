"""A cluster in which Fission's own chart really runs: stand-ins for the kubelet, kube-proxy and DNS."""
