"""One row for each tenant over some days. Requests are stored by the day, so a report begins at midnight UTC."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, time, timedelta
from typing import Any

from django.conf import settings
from django.db.models import F, OuterRef, Q, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce

from controller.fission.control_plane import from_bits
from controller.models import ErrorPeriod, Event, FleetSeries, Namespace, Phase, TenantTraffic
from controller.models.history import EventReason
from nsdash.reading import usage
from nsdash.reading.scope import ScopedQueries
from nsdash.schemas.report import ReportRow
from nsdash.text.periods import Period

DEFAULT_SINCE = "7d"
_Interval = tuple[datetime, datetime]


def start_of(queries: ScopedQueries, since: str) -> datetime:
    """Raises ValueError, with a message for the caller. Nothing is kept for longer than the history is."""
    start = Period.read(since.strip() or DEFAULT_SINCE, "", queries.now).since or queries.now
    if start > queries.now:
        raise ValueError("`since` is in the future.")
    if retention := settings.CONTROLLER.history_retention:
        start = max(start, queries.now - timedelta(seconds=retention))
    return datetime.combine(start.astimezone(UTC).date(), time(), UTC)


def select(queries: ScopedQueries, start: datetime) -> QuerySet[Any]:
    """The tenants of that time, also those that have been removed since."""
    return queries.namespaces.filter(~Q(phase=Phase.REMOVED) | Q(phase_since__gte=start)).order_by("name", "first_seen")


def total_of(column: str, start: datetime) -> Coalesce:
    days = TenantTraffic.objects.filter(namespace=OuterRef("uid"), day__gte=start.date()).order_by().values("namespace")
    return Coalesce(Subquery(days.annotate(total=Sum(column)).values("total")), 0)


def rows(queries: ScopedQueries, records: Sequence[Namespace], start: datetime) -> list[ReportRow]:
    uids, has_traffic = [record.uid for record in records], FleetSeries.objects.exists()
    totals = Namespace.objects.filter(uid__in=uids).values_list(
        "uid",
        usage.function_count(),
        total_of("requests", start),
        total_of("failed", start),
        F("recent__last_request_at"),
    )
    by_uid = {uid: rest for uid, *rest in totals}
    errors, outages = _error_periods(uids, start), _outages(queries, start)
    found = []
    for record in records:
        functions, requests, failed, last_request_at = by_uid.get(record.uid, (0, 0, 0, None))
        intervals = [*errors[record.uid], *([(record.error_since, queries.now)] if record.error_since else [])]
        intervals += [each for service in from_bits(record.depends_on) for each in outages[service]]
        end = record.phase_since if record.phase == Phase.REMOVED else queries.now
        found.append(
            ReportRow(
                tenant=record.name,
                owner=record.owner,
                functions=functions,
                requests=requests if has_traffic else None,
                failed=failed if has_traffic else None,
                seconds_in_error=round(seconds_covered(intervals, max(start, record.first_seen), end)),
                last_request_at=last_request_at,
                since=start,
            )
        )
    return found


def seconds_covered(intervals: Iterable[_Interval], start: datetime, end: datetime) -> float:
    """The time between `start` and `end` that is in at least one of the intervals."""
    seconds, reached = 0.0, start
    for began, ended in sorted(intervals):
        began, ended = max(began, reached), min(ended, end)
        if ended > began:
            seconds, reached = seconds + (ended - began).total_seconds(), ended
    return seconds


def _error_periods(uids: list[str], start: datetime) -> defaultdict[str, list[_Interval]]:
    periods = defaultdict(list)
    stored = ErrorPeriod.objects.filter(namespace__in=uids, ended_at__gt=start)
    for uid, began, ended in stored.values_list("namespace", "began_at", "ended_at"):
        periods[uid].append((began, ended))
    return periods


def _outages(queries: ScopedQueries, start: datetime) -> defaultdict[str, list[_Interval]]:
    """By service. They count for the tenants that depend on it now, since who did so at the time is not kept."""
    reasons = (EventReason.FISSION_UNAVAILABLE, EventReason.FISSION_RECOVERED)
    events = Event.objects.filter(reason__in=reasons, at__gte=start).order_by("pk").values_list("reason", "at", "data")
    outages: defaultdict[str, list[_Interval]] = defaultdict(list)
    began: dict[str, datetime] = {}
    for reason, at, data in events:
        service = (data or {}).get("service", "")
        if reason == EventReason.FISSION_UNAVAILABLE:
            began.setdefault(service, at)
        elif service in began or not outages[service]:  # The first may have begun before the report does.
            outages[service].append((began.pop(service, start), at))
    for service in queries.control_plane.down:
        outages[service].append((began.get(service, queries.control_plane.down_since(service)), queries.now))
    return outages
