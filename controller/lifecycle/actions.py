"""What people ask for. Each action is stored with its actor, and the controller does the rest."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from django.db.models import F, QuerySet
from django.utils import timezone

from controller.basics.text import storable
from controller.database import signals
from controller.database.db import chunks, writing
from controller.lifecycle.holds import NO_HOLD
from controller.lifecycle.records import request_all
from controller.models import Cluster, Namespace, Phase, Priority, history
from controller.models.history import Entry, Happened

FEW = 10
NOT_PAUSED: dict[str, Any] = {"paused": False, "paused_by": "", "pause_reason": "", "paused_until": None}

Update = Callable[[QuerySet[Namespace], datetime, Priority], None]


@dataclass(frozen=True)
class Pause:
    by: str
    reason: str
    until: datetime | None

    @property
    def fields(self) -> dict[str, Any]:
        return {"paused": True, "paused_by": self.by, "pause_reason": self._reason, "paused_until": self.until}

    def entry(self, scope: str = "") -> Entry:
        until = f" Until {self.until.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC." if self.until else ""
        message = f"{scope}Reason: {self._reason.rstrip('.') or 'none given'}.{until}"
        return _entry(self.by, Happened.PAUSED, message, reason=self._reason, until=self.until)

    @property
    def _reason(self) -> str:
        return storable(self.reason, 500)


def resync(records: QuerySet[Namespace], actor: str) -> dict[str, int]:
    """Returns the generation that each name must reach."""

    def update(batch: QuerySet[Namespace], now: datetime, priority: Priority) -> None:
        request_all(batch, now, priority, resync_generation=F("generation") + 1)

    entry = _entry(actor, Happened.RESYNC_REQUESTED, "Every component looks again and proves its access.")
    return _act(records.exclude(phase=Phase.REMOVED), update, entry)


def release(records: QuerySet[Namespace], actor: str) -> dict[str, int]:
    """End the holds and the grace period of those that are leaving."""

    def update(batch: QuerySet[Namespace], now: datetime, _: Priority) -> None:
        batch.update(released=True, remove_at=now, **NO_HOLD)

    leaving = records.filter(phase=Phase.LEAVING, released=False)
    return _act(leaving, update, _entry(actor, Happened.RELEASED, "Removal may go ahead now."))


def pause(records: QuerySet[Namespace], asked: Pause) -> dict[str, int]:
    def update(batch: QuerySet[Namespace], now: datetime, priority: Priority) -> None:
        request_all(batch, now, priority, **asked.fields)

    return _act(records.exclude(phase=Phase.REMOVED), update, asked.entry())


def resume(records: QuerySet[Namespace], actor: str, why: str = "The pause was ended.") -> dict[str, int]:
    def update(batch: QuerySet[Namespace], now: datetime, priority: Priority) -> None:
        request_all(batch, now, priority, **NOT_PAUSED)

    return _act(records.filter(paused=True), update, _entry(actor, Happened.RESUMED, why))


def pause_all(asked: Pause) -> None:
    """Unlike pausing each namespace, this also covers those that come later."""
    with writing():
        Cluster.objects.filter(pk=Cluster.load().pk).update(**asked.fields)
        history.record([asked.entry("All of nsdash. ")])


def resume_all(actor: str, why: str = "The pause was ended.") -> bool:
    """End the pause of all of nsdash, if there is one. Namespaces' own pauses stay."""
    with writing():
        was_paused = bool(Cluster.objects.filter(paused=True).update(**NOT_PAUSED))
        if was_paused:
            request_all(Namespace.objects.exclude(phase=Phase.REMOVED), timezone.now(), Priority.FLEET)
            history.record([_entry(actor, Happened.RESUMED, f"All of nsdash. {why}")])
    return was_paused


def _entry(actor: str, happened: Happened, message: str, /, **data: Any) -> Entry:
    return Entry(None, timezone.now(), happened, message, data, actor)


def _act(records: QuerySet[Namespace], update: Update, entry: Entry) -> dict[str, int]:
    """Update records a few hundred at a time, so that dispatch can write in between. Each gets the entry."""
    uids = list(records.order_by().values_list("uid", flat=True))
    priority = Priority.URGENT if len(uids) <= FEW else Priority.FLEET
    generations: dict[str, int] = {}
    for chunk in chunks(uids):
        with writing():
            now = timezone.now()
            # The filter is applied again under the lock, since a record may have moved on.
            hints = [signals.Hint(*row) for row in records.filter(uid__in=chunk).values_list("uid", "name", "phase")]
            batch = Namespace.objects.filter(uid__in=[hint.uid for hint in hints])
            update(batch, now, priority)
            history.record(replace(entry, uid=hint.uid, at=now) for hint in hints)
            signals.tell_browsers(hints)
            generations.update(batch.order_by("first_seen").values_list("name", "generation"))
    return generations
