"""The history of the whole cluster."""

from datetime import UTC, datetime

from django.db.models import Count, Q, QuerySet

from controller.models import Event
from nsdash.reading.lens import Lens, Row


def select(
    lens: Lens, *, namespace: str = "", uid: str = "", actor: str = "", reason: str = "", q: str = ""
) -> QuerySet[Event]:
    exact = {
        "namespace__name": namespace.strip(),
        "namespace": uid.strip(),
        "actor": actor.strip(),
        "reason": reason.strip(),
    }
    events = lens.events.filter(**{field: value for field, value in exact.items() if value})
    return events.filter(Q(message__icontains=q.strip()) | Q(reason__icontains=q.strip())) if q.strip() else events


def by_hour(lens: Lens, hours: int = 24) -> list[Row]:
    """How often a namespace became active, and how often one failed, in each recent hour."""
    last = int(lens.now.timestamp() // 3600)
    recent = lens.events.filter(reason__in=("Active", "Failed"), hour__gt=last - hours).order_by()
    counts = {
        (reason, hour): count for reason, hour, count in recent.values_list("reason", "hour").annotate(n=Count("*"))
    }
    return [
        {
            "at": datetime.fromtimestamp(hour * 3600, UTC),
            "active": counts.get(("Active", hour), 0),
            "failed": counts.get(("Failed", hour), 0),
        }
        for hour in range(last - hours + 1, last + 1)
    ]
