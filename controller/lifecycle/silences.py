"""Silences, which stop messages and alerts for a while. Each begins and ends with a line of history."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db.models import QuerySet

from controller.basics.text import storable, utc
from controller.database import signals
from controller.database.db import chunks, writing
from controller.lifecycle.actions import LONGEST_REASON
from controller.models import Namespace, Silence, history
from controller.models.history import EventReason, NewEvent


@dataclass(frozen=True)
class Silenced:
    """What the silences of one moment cover."""

    scopes: frozenset[tuple[str | None, str]]  # Each a namespace's UID or None for all, and a reason or "" for all.

    @classmethod
    def at(cls, now: datetime) -> "Silenced":
        return cls(frozenset(current(now).values_list("namespace", "finding")))

    def covers(self, uid: str | None, reason: str) -> bool:
        """`uid` is None for a problem that is no one tenant's."""
        return not self.scopes.isdisjoint({(None, ""), (None, reason), (uid, ""), (uid, reason)})


def current(now: datetime) -> QuerySet[Silence]:
    return Silence.objects.filter(until__gt=now)


def begin(
    records: Sequence[Namespace | None], finding: str, by: str, reason: str, now: datetime, until: datetime
) -> None:
    """Silence these namespaces, where None stands for all. It replaces the same person's silence of the same things."""
    reason = storable(reason.strip(), LONGEST_REASON)
    for chunk in chunks(records):
        rows = [Silence(namespace=record, finding=finding, by=by, reason=reason, until=until) for record in chunk]
        own = Silence.objects.filter(by=by, finding=finding)
        with writing():
            (own.filter(namespace=None) if None in chunk else own.filter(namespace__in=chunk)).delete()
            Silence.objects.bulk_create(rows)
            why = f"Until {utc(until)}. Reason: {reason.rstrip('.')}."
            _record(rows, EventReason.SILENCED, why, by, now)


def end(silences: QuerySet[Silence], actor: str | None, now: datetime) -> int:
    """End these silences, and return how many there were. With no actor, they have expired."""
    with writing():
        rows = list(silences.select_related("namespace"))
        for chunk in chunks(rows):
            Silence.objects.filter(pk__in=[row.pk for row in chunk]).delete()
        _record(
            rows, EventReason.SILENCE_ENDED, "The silence was ended." if actor else "The silence expired.", actor, now
        )
    return len(rows)


def _record(rows: Iterable[Silence], happened: EventReason, words: str, actor: str | None, now: datetime) -> None:
    events, hints = [], []
    for row in rows:
        scope = f"{row.finding or 'Every message and alert'}{'' if row.namespace else ', in all namespaces'}."
        data = {"finding": row.finding, "by": row.by, "reason": row.reason, "until": row.until}
        events.append(NewEvent(row.namespace_id, now, happened, f"{scope} {words}", data, actor))
        if row.namespace:
            hints.append(signals.Hint(row.namespace.uid, row.namespace.name, row.namespace.phase))
    history.record(events)
    if hints:
        signals.notify_browsers(hints)
