"""How the deliveries to each receiver stand."""

from controller import models
from nsdash.reading.scope import ScopedQueries
from nsdash.schemas.fleet import Receiver


def receivers(queries: ScopedQueries) -> list[Receiver]:
    """A limited caller gets an empty list, since even the number of messages says something of other tenants."""
    if queries.principal.limited:
        return []
    return [
        Receiver(
            name=each.name,
            waiting=each.backlog.count(),
            delivered_at=each.delivered_at,
            failing_since=each.failing_since,
            problem=each.problem,
        )
        for each in models.Receiver.objects.exclude(name="").order_by("name")
    ]
