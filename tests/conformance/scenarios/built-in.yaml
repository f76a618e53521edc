# What the router answers by itself.
request: {path: /}
steps:
- request: {path: /router-healthz}
