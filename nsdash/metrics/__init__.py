"""The Prometheus endpoint, /metrics."""
