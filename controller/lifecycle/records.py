"""Reads and writes of namespace records that the leader, the dispatcher and the web side share."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime

from django.db.models import Case, Exists, F, Func, OuterRef, Q, QuerySet, Value, When
from django.db.models.functions import Coalesce, Least

from controller.database import signals
from controller.database.db import upsert
from controller.lifecycle import findings
from controller.models import (
    ComponentStatus,
    ErrorPeriod,
    FunctionStatus,
    Health,
    Namespace,
    Phase,
    Priority,
    State,
    history,
)
from controller.models.states import MANAGED


def managed_among(names: Collection[str]) -> tuple[str, ...]:
    """Return those of the names that are managed, as a sorted tuple that later changes do not affect."""
    managed = Namespace.objects.filter(name__in=names, phase__in=MANAGED)
    return tuple(sorted(managed.values_list("name", flat=True)))


def save(records: Sequence[Namespace], events: Sequence[history.NewEvent], now: datetime) -> None:
    """Store records with their history. They must have been read in the same `writing` transaction."""
    for record in records:
        record.status_outdated = True
    _note_errors(records, now)
    upsert(records, "uid")
    history.record(events)
    if records:
        signals.notify_browsers(signals.Hint(record.uid, record.name, record.phase) for record in records)
    if any(record.due_at and record.due_at <= now and not record.claim for record in records):
        signals.wake_workers()


def _note_errors(records: Sequence[Namespace], now: datetime) -> None:
    """The history cannot say how long a tenant was in error, since it merges the lines of one that flaps."""
    ended = []
    for record in records:
        if record.health == Health.ERROR:
            record.error_since = record.error_since or now
        elif record.error_since:
            ended.append(ErrorPeriod(namespace=record, began_at=record.error_since, ended_at=now))
            record.error_since = None
    ErrorPeriod.objects.bulk_create(ended)


def request_all(records: QuerySet[Namespace], now: datetime, priority: Priority, **fields: object) -> int:
    """Do `queue.request` for many records in one UPDATE, which also sets any other `fields`."""
    if priority != Priority.SWEEP:
        fields["generation"] = F("generation") + 1
    count = records.update(dirty=True, **_due(now, priority), **fields)
    if count:
        signals.wake_workers()
    return count


def sweep(now: datetime) -> None:
    """Make every namespace due, behind all other work.

    A sweep does not raise the generation, so a slow component's late result would pass for current. Namespaces with a
    round or a slow component running therefore do get a new generation.
    """
    request_all(Namespace.objects.filter(under_way(), phase__in=MANAGED), now, Priority.FLEET)
    request_all(Namespace.objects.exclude(phase=Phase.REMOVED), now, Priority.SWEEP)


def under_way() -> Q:
    """Return a filter for namespaces that are in a round, or have a slow component still running after one."""
    slow = ComponentStatus.objects.filter(namespace=OuterRef("uid")).exclude(claim="")
    return Q(claim_until__isnull=False) | Q(Exists(slow), due_at__isnull=False)


def request_components(records: QuerySet[Namespace], names: Sequence[str], now: datetime, priority: Priority) -> None:
    """Do `queue.request_components` for many records in one UPDATE."""
    joined = ",".join(names)
    dirty = Case(When(due_components__in=("", joined), then=F("dirty")), default=True)
    if records.update(generation=F("generation") + 1, dirty=dirty, due_components=joined, **_due(now, priority)):
        signals.wake_workers()


def _due(now: datetime, priority: Priority) -> dict[str, Func]:
    """The earlier time and the higher priority win."""
    return {
        "due_at": Least(Coalesce("due_at", Value(now)), Value(now)),
        "priority": Least("priority", Value(int(priority))),
    }


def load_statuses(records: Iterable[Namespace]) -> defaultdict[str, dict[str, ComponentStatus]]:
    """Return the component statuses by tenant UID, and then by component name."""
    statuses: defaultdict[str, dict[str, ComponentStatus]] = defaultdict(dict)
    for status in ComponentStatus.objects.filter(namespace__in=[record.uid for record in records]):
        statuses[status.namespace_id][status.component] = status
    return statuses


def reset_statuses(found: Mapping[Namespace, findings.ByComponent], now: datetime) -> list[history.NewEvent]:
    """Reset the components' statuses but keep their inventories, and replace each record's findings with those given.

    A component that is still running keeps its claim.
    """
    if uids := [record.uid for record in found]:
        statuses = ComponentStatus.objects.filter(namespace__in=uids)
        blank = dict.fromkeys(("reason", "message", "severity", "findings_digest", "proof"), "")
        statuses.update(state=State.PENDING, attempts=0, broken=0, details=None, unchecked=None, ignored=None, **blank)
        FunctionStatus.objects.filter(namespace__in=uids).delete()
        statuses.filter(claim="").update(due_at=None, behind=None)
    return findings.replace(found, now, clear_others=True)
