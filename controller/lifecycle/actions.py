"""What people ask for. Each action is stored with its actor, and the controller does the rest."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from django.db.models import Exists, F, OuterRef, QuerySet, Value
from django.utils import timezone

from controller.basics.text import short_list, storable, utc
from controller.database import signals
from controller.database.db import chunks, writing
from controller.lifecycle import holds, owned
from controller.lifecycle.records import request_all
from controller.models import Cluster, Event, Namespace, OwnedObject, Phase, Priority, history
from controller.models.history import EventReason, NewEvent
from controller.models.records import Pausable

FEW = 10
LONGEST_REASON = 500
NOT_PAUSED: dict[str, Any] = {"paused": False, "paused_by": "", "pause_reason": "", "paused_until": None}
IS_REMOVED = "already removed"

Update = Callable[[QuerySet[Namespace], datetime, Priority], None]


@dataclass(frozen=True)
class Affected:
    """The result of an action for each namespace. The dicts are keyed by the namespace's name."""

    at: datetime  # All of the action's history events have this time, so they can be found by it.
    generations: dict[str, int] = field(default_factory=dict)  # The generation to wait for, where it acted.
    skipped: dict[str, str] = field(default_factory=dict)  # Why each other namespace was skipped.
    replaced: dict[str, str] = field(default_factory=dict)  # Who held the pause that a new pause replaced.


@dataclass(frozen=True)
class Pause:
    """A request to pause. It replaces someone else's pause only if it lasts longer. People may shorten their own."""

    by: str
    reason: str
    until: datetime | None

    @property
    def fields(self) -> dict[str, Any]:
        return {"paused": True, "paused_by": self.by, "pause_reason": self._reason, "paused_until": self.until}

    def why_not(self, target: Pausable) -> str:
        if not target.paused or target.paused_by == self.by:
            return ""
        lasts_longer = target.paused_until is not None and (self.until is None or self.until > target.paused_until)
        return "" if lasts_longer else f"already paused by {target.paused_by} for at least as long"

    def event(self, target: Pausable, scope: str = "") -> NewEvent:
        message = f"{scope}Reason: {self._reason.rstrip('.') or 'none given'}."
        if self.until:
            message += f" Until {utc(self.until)}."
        if target.paused:
            message += f" It replaces the pause by {target.paused_by}."
        return _event(self.by, EventReason.PAUSED, message, reason=self._reason, until=self.until)

    @property
    def _reason(self) -> str:
        return storable(self.reason.strip(), LONGEST_REASON)


def resync(records: QuerySet[Namespace], actor: str) -> Affected:
    def update(batch: QuerySet[Namespace], now: datetime, priority: Priority) -> None:
        request_all(batch, now, priority, resync_generation=F("generation") + 1)

    event = _event(actor, EventReason.RESYNC_REQUESTED, "Every component looks again and proves its access.")
    return _act(records, lambda _: "", update, lambda _: event)


def release(
    records: QuerySet[Namespace], actor: str, confirmed_at: datetime | None = None, reason: str = ""
) -> Affected:
    """End the holds and grace period of leaving namespaces, and release the held objects of the others.

    The person confirmed the release knowing why each namespace was held. So a namespace is skipped if it started
    leaving again, or got another hold, after `confirmed_at`.
    """
    reason = storable(reason.strip(), LONGEST_REASON)
    because = f" Reason: {reason.rstrip('.')}." if reason else ""
    has_changed: Exists | Value = Value(False)
    if confirmed_at:
        newer_events = Event.objects.filter(reason__in=(EventReason.LEAVING, EventReason.HELD), at__gt=confirmed_at)
        has_changed = Exists(newer_events.filter(namespace=OuterRef("pk")))

    def why_not(record: Any) -> str:
        if record.phase in (Phase.REMOVING, Phase.TERMINATING):
            return f"already {record.phase}"
        if record.phase != Phase.LEAVING and not holds.has_held_objects(record):
            return "not leaving"
        if record.released:
            return "already released"
        return "changed since you were asked" if record.has_changed else ""

    held: dict[str, list[OwnedObject]] = {}

    def update(batch: QuerySet[Namespace], now: datetime, priority: Priority) -> None:
        batch.filter(phase=Phase.LEAVING).update(released=True, remove_at=now, holds=None)
        staying = batch.exclude(phase=Phase.LEAVING)
        for row in OwnedObject.objects.filter(owned.IS_HELD, namespace__in=staying).order_by("kind", "name"):
            held.setdefault(row.namespace_id, []).append(row)
        owned.release(staying)
        request_all(staying, now, priority, holds=None)

    def event_for(record: Namespace) -> NewEvent:
        if record.phase == Phase.LEAVING:
            return _event(actor, EventReason.RELEASED, f"Removal may go ahead now.{because}", reason=reason)
        pruned = [str(row) for row in held.get(record.uid, ()) if not row.held_template]
        granting = [str(row) for row in held.get(record.uid, ()) if row.held_template]
        sentences = [
            f"These objects may be pruned now: {short_list(pruned)}." if pruned else "",
            f"These bindings may grant what their profile says now: {short_list(granting)}." if granting else "",
        ]
        data = {"objects": pruned, "reason": reason} | ({"bindings": granting} if granting else {})
        return _event(actor, EventReason.RELEASED, " ".join(filter(None, sentences)) + because, **data)

    return _act(records.annotate(has_changed=has_changed), why_not, update, event_for)


def pause(records: QuerySet[Namespace], asked: Pause) -> Affected:
    replaced: dict[str, str] = {}

    def update(batch: QuerySet[Namespace], now: datetime, priority: Priority) -> None:
        replaced.update(batch.filter(paused=True).values_list("name", "paused_by"))
        request_all(batch, now, priority, **asked.fields)

    return replace(_act(records, asked.why_not, update, asked.event), replaced=replaced)


def resume(records: QuerySet[Namespace], actor: str, why: str = "The pause was ended.") -> Affected:
    def update(batch: QuerySet[Namespace], now: datetime, priority: Priority) -> None:
        request_all(batch, now, priority, **NOT_PAUSED)

    event = _event(actor, EventReason.RESUMED, why)
    return _act(records, lambda record: "" if record.paused else "no pause of its own", update, lambda _: event)


def pause_all(asked: Pause) -> Cluster:
    """Pause all of nsdash, including namespaces that are onboarded later. Returns the Cluster row as it was before."""
    with writing():
        before = Cluster.load()
        if not asked.why_not(before):
            Cluster.objects.filter(pk=before.pk).update(**asked.fields)
            history.record([asked.event(before, "All of nsdash. ")])
    return before


def resume_all(actor: str, why: str = "The pause was ended.") -> bool:
    """End the pause of all of nsdash, if there is one. Namespaces' own pauses stay."""
    with writing():
        was_paused = bool(Cluster.objects.filter(paused=True).update(**NOT_PAUSED))
        if was_paused:
            request_all(Namespace.objects.exclude(phase=Phase.REMOVED), timezone.now(), Priority.FLEET)
            history.record([_event(actor, EventReason.RESUMED, f"All of nsdash. {why}")])
    return was_paused


def _event(actor: str, event_reason: EventReason, message: str, /, **data: Any) -> NewEvent:
    return NewEvent(None, timezone.now(), event_reason, message, data, actor)


def _act(
    records: QuerySet[Namespace],
    why_not: Callable[[Namespace], str],
    update: Update,
    event_for: Callable[[Namespace], NewEvent],
) -> Affected:
    """Update records a few hundred at a time, so that dispatch can write in between."""
    uids = list(records.order_by().values_list("uid", flat=True))
    priority = Priority.URGENT if len(uids) <= FEW else Priority.FLEET
    needed = records.only("name", "phase", "released", "paused", "paused_by", "paused_until", "holds")
    done = Affected(timezone.now())
    for chunk in chunks(uids):
        with writing():
            chosen = []
            # Filter and check the records under the write lock, since they may have changed.
            for record in needed.filter(uid__in=chunk):
                why = IS_REMOVED if record.phase == Phase.REMOVED else why_not(record)
                if why:
                    done.skipped[record.name] = why
                else:
                    chosen.append(record)
            if not chosen:
                continue
            batch = Namespace.objects.filter(uid__in=[record.uid for record in chosen])
            update(batch, timezone.now(), priority)
            history.record(replace(event_for(record), uid=record.uid, at=done.at) for record in chosen)
            signals.notify_browsers(signals.Hint(record.uid, record.name, record.phase) for record in chosen)
            done.generations.update(batch.order_by("first_seen").values_list("name", "generation"))
    for name in done.generations:  # An older record of the same name may have been among them.
        done.skipped.pop(name, None)
    return done
