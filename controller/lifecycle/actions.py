"""What people ask for. Each action is stored with its actor, and the controller does the rest."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from django.db.models import F, QuerySet
from django.utils import timezone

from controller import signals
from controller.db import chunks, save_all, writing
from controller.lifecycle.records import mark_due
from controller.models import Cluster, Event, Namespace, Phase, Priority
from controller.text import storable

FEW = 10
NOT_PAUSED: dict[str, Any] = {"paused": False, "paused_by": "", "pause_reason": "", "paused_until": None}

Change = Callable[[QuerySet[Namespace], datetime, Priority], None]


@dataclass(frozen=True)
class Pause:
    by: str
    reason: str
    until: datetime | None

    @property
    def fields(self) -> dict[str, Any]:
        return {
            "paused": True,
            "paused_by": self.by,
            "pause_reason": storable(self.reason, 500),
            "paused_until": self.until,
        }

    def __str__(self) -> str:
        until = f" Until {self.until.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC." if self.until else ""
        return f"Reason: {storable(self.reason, 500).rstrip('.') or 'none given'}.{until}"


def resync(records: QuerySet[Namespace], actor: str) -> dict[str, int]:
    """Returns the generation that each name must reach."""

    def change(batch: QuerySet[Namespace], now: datetime, priority: Priority) -> None:
        mark_due(batch, now, priority, resync_generation=F("generation") + 1)

    message = "Every component looks again and proves its access."
    return _act(records.exclude(phase=Phase.REMOVED), change, actor, "ResyncRequested", message)


def release(records: QuerySet[Namespace], actor: str) -> dict[str, int]:
    """End the hold and the grace period of those that are leaving."""

    def change(batch: QuerySet[Namespace], now: datetime, _: Priority) -> None:
        batch.update(released=True, hold="", hold_message="", remove_at=now)

    leaving = records.filter(phase=Phase.LEAVING, released=False)
    return _act(leaving, change, actor, "Released", "Removal may go ahead now.")


def pause(records: QuerySet[Namespace], asked: Pause) -> dict[str, int]:
    def change(batch: QuerySet[Namespace], now: datetime, priority: Priority) -> None:
        mark_due(batch, now, priority, **asked.fields)

    return _act(records.exclude(phase=Phase.REMOVED), change, asked.by, "Paused", str(asked))


def resume(records: QuerySet[Namespace], actor: str, why: str = "The pause was ended.") -> dict[str, int]:
    def change(batch: QuerySet[Namespace], now: datetime, priority: Priority) -> None:
        mark_due(batch, now, priority, **NOT_PAUSED)

    return _act(records.filter(paused=True), change, actor, "Resumed", why)


def pause_all(asked: Pause) -> None:
    """Unlike pausing each namespace, this also covers those that come later."""
    with writing():
        Cluster.objects.filter(pk=Cluster.load().pk).update(**asked.fields)
        note(asked.by, "Paused", f"All of nsdash. {asked}")


def resume_all(actor: str, why: str = "The pause was ended.") -> bool:
    """End the pause of all of nsdash, if there is one. Namespaces' own pauses stay."""
    with writing():
        if was_paused := bool(Cluster.objects.filter(paused=True).update(**NOT_PAUSED)):
            mark_due(Namespace.objects.exclude(phase=Phase.REMOVED), timezone.now(), Priority.FLEET)
            note(actor, "Resumed", f"All of nsdash. {why}")
    return was_paused


def note(actor: str, reason: str, message: str) -> None:
    """Record an action that concerns no one namespace."""
    Event.new(None, timezone.now(), reason, message, actor=actor).save()
    signals.tell_browsers()


def _act(records: QuerySet[Namespace], change: Change, actor: str, reason: str, message: str) -> dict[str, int]:
    """Change records a few hundred at a time, so that dispatch can write in between."""
    uids = list(records.order_by().values_list("uid", flat=True))
    priority = Priority.CHANGE if len(uids) <= FEW else Priority.FLEET
    generations: dict[str, int] = {}
    for chunk in chunks(uids):
        with writing():
            now = timezone.now()
            rows = list(records.filter(uid__in=chunk).values_list("uid", "name", "phase"))
            batch = Namespace.objects.filter(uid__in=[uid for uid, _, _ in rows])
            change(batch, now, priority)
            save_all([Event.new(uid, now, reason, message, actor=actor) for uid, _, _ in rows])
            signals.tell_browsers(rows)
            generations.update(batch.order_by("first_seen").values_list("name", "generation"))
    return generations
