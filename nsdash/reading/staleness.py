"""Why the stored picture cannot be trusted.

A controller that cannot write cannot say why: the cluster's row then only shows that the reconciler went
quiet, or that the watcher never finished. So a fault of the database outranks what the row says.
"""

from datetime import datetime

from controller.database import faults
from controller.models import Cluster


def reason(cluster: Cluster, now: datetime, *, limited: bool = False) -> str:
    """The cause, or "" if the picture is fresh."""
    stored = cluster.staleness(now)
    if fault := faults.tracker.current(suspect=bool(stored)):
        return str(fault)
    # The server's own words could name anything in the cluster.
    return "The controller is out of contact." if stored and limited else stored
