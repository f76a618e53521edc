"""The history of the whole cluster."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from django.db.models import Count, Q, QuerySet

from controller.models import Event, Namespace
from controller.models.history import changes_before
from nsdash.reading.scope import ScopedQueries
from nsdash.schemas import history
from nsdash.text.periods import Period

MAX_CHANGES_PER_FINDING, MAX_START_TIMES = 5, 20


class HourlyCount(NamedTuple):
    at: datetime
    active: int
    failed: int


def select(
    queries: ScopedQueries,
    *,
    namespace: str = "",
    uid: str = "",
    actor: str = "",
    reason: str = "",
    q: str = "",
    since: str = "",
    until: str = "",
) -> QuerySet[Event]:
    """The events that match the filters. Raises ValueError, with a message for the caller, if a time is invalid."""
    exact = {
        "namespace__name": namespace.strip(),
        "namespace": uid.strip(),
        "actor": actor.strip(),
        "reason": reason.strip(),
    }
    events = queries.events.filter(**{field: value for field, value in exact.items() if value})
    period = Period.read(since, until, queries.now)
    if period.since:
        events = events.filter(at__gte=period.since)
    if period.until:  # The API gives times to the millisecond, and one of those must include its own line.
        events = events.filter(at__lt=period.until + timedelta(milliseconds=1))
    return events.filter(Q(message__icontains=q.strip()) | Q(reason__icontains=q.strip())) if q.strip() else events


def show_event(event: Event) -> history.Event:
    return history.Event.model_validate(event, from_attributes=True)


def show_cluster_event(event: Event) -> history.ClusterEvent:
    """Select `namespace` with the event, or this costs a query."""
    name = event.namespace.name if event.namespace else None
    return history.ClusterEvent(**dict(show_event(event)), namespace=name, uid=event.namespace_id)


def changes_leading_to(
    queries: ScopedQueries, record: Namespace, starts: Iterable[datetime]
) -> dict[datetime, list[history.Event]]:
    """The last changes to a tenant's objects before each of these times. Each costs a query, so there is a limit."""
    events = queries.events.filter(namespace=record)
    return {
        start: [show_event(each) for each in changes_before(events, start)[:MAX_CHANGES_PER_FINDING]]
        for start in list(dict.fromkeys(starts))[:MAX_START_TIMES]
    }


def by_hour(queries: ScopedQueries, hours: int = 24) -> list[HourlyCount]:
    """How often a namespace became active, and how often one failed, in each recent hour."""
    last = int(queries.now.timestamp() // 3600)
    recent = queries.events.filter(reason__in=("Active", "Failed"), hour__gt=last - hours).order_by()
    counts = {
        (reason, hour): count for reason, hour, count in recent.values_list("reason", "hour").annotate(n=Count("*"))
    }
    return [
        HourlyCount(
            datetime.fromtimestamp(hour * 3600, UTC), counts.get(("Active", hour), 0), counts.get(("Failed", hour), 0)
        )
        for hour in range(last - hours + 1, last + 1)
    ]
