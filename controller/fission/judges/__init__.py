"""The judges. Each is a pure function from a `TenantView` to findings, in the order that a request meets them:

`tenancy`; `ingresses`, `routes` and `triggers`; `executors`, which goes through `versions` to `functions`, and from
there to `config_references`, `pools` and `deployments`; then `builds` and `archives`.
Fission's own services are judged once for all tenants, in `services`.
"""
