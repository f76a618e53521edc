"""Middleware that applies to every request: probes, limits and security headers."""
