"""What the alert rules fire on: the errors that nobody has silenced and nobody expects.

A tenant's errors of one reason that began together are one alert, so a later one is a new alert beside the old. Errors
that began in many tenants at about the same time have one cause, and are one alert for all of them.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from django.db.models import Min

from controller.lifecycle import holds
from controller.lifecycle.silences import Silenced
from controller.models import Health, Namespace, Phase, StoredFinding
from controller.notifications import grouping
from nsdash.reading.finding_counts import MAX_CAUSES, MAX_SERIES
from nsdash.reading.scope import ScopedQueries

MANY_TENANTS = 10


class Error(NamedTuple):
    tenant: str
    owner: str
    reason: str
    object: str  # The first by name, of those that began together.


@dataclass
class Alerts:
    of_tenants: list[Error] = field(default_factory=list)  # Newest first, so the limit drops what has long been firing.
    shared: dict[tuple[str, str], int] = field(default_factory=dict)  # How many tenants, by reason and start.


def alerts(queries: ScopedQueries, silenced: Silenced) -> Alerts:
    by_reason: defaultdict[str, dict[Error, datetime]] = defaultdict(dict)
    for error, since in _errors(queries, silenced):
        by_reason[error.reason][error] = since
    found = Alerts()
    own: dict[Error, datetime] = {}
    for reason, starts in by_reason.items():
        for group in grouping.groups(starts):
            tenants = len({error.tenant for error in group})
            if tenants <= MANY_TENANTS:
                own |= {error: starts[error] for error in group}
            elif len(found.shared) < MAX_CAUSES:
                found.shared[reason, f"{starts[group[0]]:%Y-%m-%dT%H:%MZ}"] = tenants
    found.of_tenants = sorted(own, key=own.__getitem__, reverse=True)[:MAX_SERIES]
    return found


def healths(queries: ScopedQueries) -> tuple[list[tuple[str, str, str]], int]:
    """Each tenant's name, owner and health, the worst first, and how many the limit on series has left out."""
    tenants = queries.namespaces.exclude(phase=Phase.REMOVED).filter(gone=False)
    order = [Health.ERROR, Health.WARNING, Health.UNKNOWN, Health.OK]
    rows = sorted(tenants.values_list("name", "owner", "shown_health"), key=lambda row: (order.index(row[2]), row[0]))
    return rows[:MAX_SERIES], len(rows[MAX_SERIES:])


def _errors(queries: ScopedQueries, silenced: Silenced) -> Iterator[tuple[Error, datetime]]:
    leaving = Namespace.objects.filter(holds.LEAVING_ON_PURPOSE)
    rows = queries.principal.visible(StoredFinding.objects.filter(severity="error")).exclude(namespace__in=leaving)
    columns = ("namespace", "namespace__name", "namespace__owner", "reason", "since")
    for uid, tenant, owner, reason, since, title in rows.values_list(*columns).annotate(Min("object")).order_by():
        if not silenced.covers(uid, reason):
            yield Error(tenant, owner, reason, title), since
