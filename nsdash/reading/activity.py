"""The history of the whole cluster."""

from collections.abc import Sequence
from datetime import datetime

from django.db.models import Q, QuerySet

from controller.lifecycle.recent_changes import RecentChanges
from controller.models import Event, Namespace
from controller.models.history import BY_PEOPLE, CONTROLLER, EventReason
from nsdash.reading.scope import ScopedQueries
from nsdash.schemas import history
from nsdash.text.periods import Period

MAX_CHANGES_PER_FINDING, MAX_START_TIMES = 5, 20
MAX_SUGGESTIONS, LINES_SEARCHED_FOR_ACTORS = 20, 2000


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
    if period.until:
        events = events.filter(at__lte=period.until)
    return events.filter(Q(message__icontains=q.strip()) | Q(reason__icontains=q.strip())) if q.strip() else events


def suggestions(queries: ScopedQueries, namespace: str, actor: str) -> dict[str, list[str]]:
    """Values for each exact filter, among those that the principal may see and that contain what is typed so far."""
    records = queries.principal.visible(Namespace.objects.order_by("name")).values_list("name", flat=True).distinct()
    typed = namespace.strip()
    # A name sorts before those that only begin with it, so an exact name is always the first.
    names = list(records.filter(name__startswith=typed.lower())[:MAX_SUGGESTIONS])
    if typed and len(names) < MAX_SUGGESTIONS:
        names += records.filter(name__icontains=typed).exclude(name__in=names)[: MAX_SUGGESTIONS - len(names)]
    # The actor has no index. The reason has one, and most lines have a reason that only the controller gives.
    by_people = queries.events.filter(reason__in=BY_PEOPLE, actor__icontains=actor.strip())
    actors = dict.fromkeys([CONTROLLER, *by_people.values_list("actor", flat=True)[:LINES_SEARCHED_FOR_ACTORS]])
    return {"namespace": names, "actor": list(actors)[:MAX_SUGGESTIONS], "reason": sorted(EventReason)}


def show_event(event: Event) -> history.Event:
    return history.Event.model_validate(event, from_attributes=True)


def show_cluster_event(event: Event) -> history.ClusterEvent:
    """Select `namespace` with the event, or this costs a query."""
    name = event.namespace.name if event.namespace else None
    return history.ClusterEvent(**dict(show_event(event)), namespace=name, uid=event.namespace_id)


def changes_leading_to(
    queries: ScopedQueries, record: Namespace, findings: Sequence[tuple[datetime, str]]
) -> dict[tuple[datetime, str], list[history.Event]]:
    """The changes before each finding, which is given as its start and its object.

    Each distinct start costs a query, so there is a limit.
    """
    starts = list(dict.fromkeys(since for since, _ in findings))[:MAX_START_TIMES]
    recent = RecentChanges(record.uid, record.name)
    chosen = {
        (since, title): recent.before(since, title, MAX_CHANGES_PER_FINDING)
        for since, title in findings
        if since in starts
    }
    events = queries.events.in_bulk({pk for ids in chosen.values() for pk in ids})
    shown = {pk: show_event(event) for pk, event in events.items()}
    return {finding: [shown[pk] for pk in ids if pk in shown] for finding, ids in chosen.items()}
