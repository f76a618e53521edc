"""Watches the cluster, runs the components and keeps the record of both."""
