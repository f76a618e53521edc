"""Reads and writes of namespace records that the leader, the dispatcher and the web side share."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from django.db.models import F, QuerySet, Value
from django.db.models.functions import Least

from controller import signals
from controller.config import Config
from controller.db import save_all
from controller.lifecycle import repeats
from controller.models import ComponentStatus, Event, Finding, Namespace, Priority, State
from controller.models.states import MANAGED


def managed_namespaces(
    config: Config, *, with_function: bool = False, with_builder: bool = False, with_default: bool = False
) -> tuple[str, ...]:
    """A sorted snapshot of the managed names, which later changes do not touch."""
    names = set(Namespace.objects.filter(phase__in=MANAGED).values_list("name", flat=True))
    extras = (
        (with_function, config.function_namespace),
        (with_builder, config.builder_namespace),
        (with_default, config.default_namespace),
    )
    return tuple(sorted(names | {name for wanted, name in extras if wanted and name}))


def save(records: Sequence[Namespace], events: Sequence[Event], now: datetime) -> None:
    """Store records with their history. They must have been read in the same `writing` transaction."""
    save_all(records, key=("uid",))
    repeats.save(events)
    if records:
        signals.tell_browsers((record.uid, record.name, record.phase) for record in records)
    if any(record.due_at and record.due_at <= now and not record.claim for record in records):
        signals.wake_workers()


def mark_due(records: QuerySet[Namespace], now: datetime, priority: Priority, **fields: object) -> int:
    """Have every component look again. A sweep suspects no change, so it is not a new generation."""
    if priority != Priority.SWEEP:
        fields["generation"] = F("generation") + 1
    count = records.update(dirty=True, due_at=now, priority=Least("priority", Value(int(priority))), **fields)
    if count:
        signals.wake_workers()
    return count


def reset_statuses(uids: Iterable[str]) -> None:
    """Forget what the components said. One that is still running keeps its claim."""
    if uids := list(uids):
        statuses = ComponentStatus.objects.filter(namespace__in=uids)
        blank = dict.fromkeys(("reason", "message", "severity", "findings_digest", "proof"), "")
        statuses.update(state=State.PENDING, attempts=0, details=None, **blank)
        statuses.filter(claim="").update(due_at=None, behind=None)
        Finding.objects.filter(namespace__in=uids).delete()
