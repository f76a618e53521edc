"""The judges. Each is a pure function from a `TenantView` to findings, in the order that a request meets them:

`tenancy`, then `routes`, then `functions` with `pools` and `deployments`, then `builds` and `archives`.
"""
