"""Helpers that every layer uses. They know nothing of Kubernetes, Fission or Django."""
