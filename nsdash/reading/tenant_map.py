"""Every tenant as one cell, for the overview's map."""

from typing import NamedTuple

from django.db.models import Case, Q, When

from controller.models import Health, Phase
from nsdash.reading import silences
from nsdash.reading.scope import ScopedQueries

MOST_CELLS = 2500
WORST_FIRST = Case(
    *(When(shown_health=health, then=rank) for rank, health in enumerate(("error", "warning", "unknown", "ok")))
)


class Cell(NamedTuple):
    name: str
    health: Health
    paused: bool
    silenced: bool  # By a silence of its own. One of all namespaces has a banner.


def cells(queries: ScopedQueries) -> list[Cell]:
    """The worst come first, and then those that are paused or silenced. So the limit leaves out the least telling."""
    silenced = silences.visible(queries).exclude(namespace=None).order_by().values("namespace")
    is_silenced = Case(When(uid__in=silenced, then=True), default=False)
    records = queries.namespaces.exclude(phase=Phase.REMOVED).annotate(silenced=is_silenced)
    marked_first = Case(When(Q(paused=True) | Q(silenced=True), then=0), default=1)
    rows = records.order_by(WORST_FIRST, marked_first, "name").values_list("name", "shown_health", "paused", "silenced")
    return [Cell(*row) for row in rows[:MOST_CELLS]]
