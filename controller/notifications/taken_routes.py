"""Finds the URLs that have passed from one tenant to another for long enough to be announced.

No finding shows that: the new holder's conflict has just ended, and the old holder may have nothing left.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from controller.lifecycle import holds
from controller.lifecycle.silences import Silenced
from controller.models import Namespace, Route, TakenRoute
from controller.models.states import MANAGED

REASON = "RouteTaken"
MOST_AT_ONCE = 500


@dataclass(frozen=True)
class Takeover:
    """The routes of one tenant that now get another tenant's requests."""

    by: str
    lost_by: str
    at: datetime
    routes: list[Route]
    quiet: Collection[str]  # The tenants whose owners are not to be told.
    is_expected: bool  # The tenant that lost them is leaving on purpose, or has left.


def due(before: datetime, silenced: Silenced) -> tuple[list[Takeover], list[int]]:
    """The takeovers that began before this time and still hold, and the keys of the rows that are done with."""
    rows = list(TakenRoute.objects.filter(at__lte=before).order_by("at", "pk")[:MOST_AT_ONCE])
    if not rows:
        return [], []
    names = {name for row in rows for name in (row.namespace, row.from_namespace)}
    uids = dict(Namespace.objects.filter(name__in=names, gone=False).values_list("name", "uid"))
    quiet = {name for name in names if silenced.covers(uids.get(name), REASON)}
    records = Namespace.objects.filter(name__in=names)
    staying = records.filter(phase__in=MANAGED).exclude(holds.LEAVING_ON_PURPOSE)
    left = set(records.values_list("name", flat=True)) - set(staying.values_list("name", flat=True))
    winning = Route.objects.filter(namespace__in=names, trigger__in={row.trigger for row in rows}, live=True)
    routes = {(route.namespace, route.trigger): route for route in winning}
    by_tenants, done = defaultdict(list), []
    for row in rows:
        route = routes.get((row.namespace, row.trigger))
        is_so = route is not None and route.winner_namespace in ("", row.namespace)
        # It concerns two tenants, so a silence of only one of them does not cover it.
        if is_so and quiet.issuperset((row.namespace, row.from_namespace)):
            continue
        done.append(row.pk)
        if route and is_so:
            by_tenants[row.namespace, row.from_namespace].append((row.at, route))
    found = [
        Takeover(by, lost_by, taken[0][0], [route for _, route in taken], quiet | left, lost_by in left)
        for (by, lost_by), taken in by_tenants.items()
    ]
    return found, done
