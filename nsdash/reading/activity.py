"""The history of the whole cluster."""

from datetime import UTC, datetime, timedelta

from django.db.models import Count, Q, QuerySet

from controller.findings import Reason
from controller.models import Event, Namespace
from controller.models.history import changes_before
from nsdash.reading.lens import Lens
from nsdash.rows import Row
from nsdash.typed_time import Period

FIELDS = ("id", "at", "actor", "reason", "message", "phase", "data")
MOST_CHANGES, MOST_STARTS = 5, 20


def select(
    lens: Lens,
    *,
    namespace: str = "",
    uid: str = "",
    actor: str = "",
    reason: str = "",
    q: str = "",
    since: str = "",
    until: str = "",
) -> QuerySet[Event]:
    """Raises a ValueError, with words for the caller, if a time cannot be read."""
    exact = {
        "namespace__name": namespace.strip(),
        "namespace": uid.strip(),
        "actor": actor.strip(),
        "reason": reason.strip(),
    }
    events = lens.events.filter(**{field: value for field, value in exact.items() if value})
    period = Period.read(since, until, lens.now)
    if period.since:
        events = events.filter(at__gte=period.since)
    if period.until:  # The API gives times to the millisecond, and one of those must include its own line.
        events = events.filter(at__lt=period.until + timedelta(milliseconds=1))
    return events.filter(Q(message__icontains=q.strip()) | Q(reason__icontains=q.strip())) if q.strip() else events


def with_changes(lens: Lens, record: Namespace, findings: list[Row]) -> list[Row]:
    """Gives each finding the last changes in its tenant before it began. Findings of one round share a query."""
    own = lens.events.filter(namespace=record)
    starts = list(dict.fromkeys(each["since"] for each in findings if each["reason"] != Reason.FISSION_UNAVAILABLE))
    before = {at: list(changes_before(own, at).values(*FIELDS)[:MOST_CHANGES]) for at in starts[:MOST_STARTS]}
    return [finding | {"changes": before.get(finding["since"], [])} for finding in findings]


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
