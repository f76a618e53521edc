"""Tells the cluster how each tenant is: in its TenantStatus, and in Events on the objects at fault.

`publisher` steps it all. `planning` works out one tenant's writes, `write_queue` says whose turn it is, and `sending`
makes the requests.
"""
