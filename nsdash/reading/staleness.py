"""Why the stored state cannot be trusted.

A controller that cannot write to the database cannot store why. The cluster's row then shows only that the reconciler
or the watcher went quiet. So a fault of the database is reported in preference to what that row says.
"""

from datetime import datetime

from controller.database import faults
from controller.models import Cluster


def reason(cluster: Cluster, now: datetime, *, limited: bool = False) -> str:
    """The cause, or "" if the picture is fresh."""
    stored = cluster.staleness(now)
    if fault := faults.tracker.current(suspect=bool(stored)):
        return str(fault)
    # The stored reason may quote the API server, which could name other tenants.
    return "The controller is out of contact." if stored and limited else stored
