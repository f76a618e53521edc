"""Kubernetes: the client, credentials, discovery, list-and-watch, and how a kind is declared."""
