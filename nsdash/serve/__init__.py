"""Starts and stops the servers: `up`, `web`, `worker` and `demo`."""
