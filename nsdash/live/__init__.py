"""The WebSocket that tells browsers what changed."""
