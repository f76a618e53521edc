"""The one way to record history: make an `NewEvent`, and pass it to `record`.

An entry has a message for people and `data` with the same facts for programs. Neither names another
tenant, so anyone who may see a namespace may read its history.

The controller's own entries are merged when they repeat, so that something which flaps adds a few rows
and not thousands. Within a window, a namespace's first rows of each sort are kept as they are. Each
further one replaces the one before it, and says how many it stands for. So the newest row always tells
the present state. Rows are of one sort if their reason and topic or message are the same or, with a far
larger allowance, their reason alone. The counting is each process's own and is lost with it, which costs
only a few more rows. What a person did is never merged.
"""

import threading
from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Any

from django.db.models import QuerySet

from controller.basics.text import storable, storable_json
from controller.database import signals
from controller.models.records import Event

CONTROLLER = "nsdash"
WINDOW = timedelta(minutes=10)
JUST_BEFORE = timedelta(minutes=20)  # A stuck build is the slowest to show, after 15.
SAME_TOPIC, SAME_MESSAGE, SAME_REASON = 3, 10, 100
MOST_RUNS = 100_000


class EventReason(StrEnum):
    """The reason of a line of history. docs/reasons.md lists each with its data, which a test compares."""

    PENDING = "Pending"
    ACTIVE = "Active"
    FAILED = "Failed"
    LEAVING = "Leaving"
    REMOVING = "Removing"
    TERMINATING = "Terminating"
    REMOVED = "Removed"
    REMOVAL_CANCELLED = "RemovalCancelled"
    HELD = "Held"
    HOLD_ENDED = "HoldEnded"
    NO_LONGER_WANTED = "NoLongerWanted"
    OWNER_CHANGED = "OwnerChanged"

    CREATED = "Created"
    UPDATED = "Updated"
    REPAIRED = "Repaired"
    DELETED = "Deleted"
    COMPONENT_FAILED = "ComponentFailed"
    COMPONENT_RECOVERED = "ComponentRecovered"
    HEALTH_CHANGED = "HealthChanged"
    FINDING_OPENED = "FindingOpened"
    FINDING_RESOLVED = "FindingResolved"
    OBJECT_CHANGED = "ObjectChanged"
    OBJECT_DELETED = "ObjectDeleted"
    FISSION_DETECTED = "FissionDetected"
    FISSION_UNAVAILABLE = "FissionUnavailable"
    FISSION_RECOVERED = "FissionRecovered"
    ANNOUNCED = "Announced"
    RESTORE_DETECTED = "RestoreDetected"
    LEASE_CHANGED = "LeaseChanged"

    RESYNC_REQUESTED = "ResyncRequested"
    RELEASED = "Released"
    PAUSED = "Paused"
    RESUMED = "Resumed"
    SIGNED_IN = "SignedIn"
    SIGNED_OUT = "SignedOut"
    PASSWORD_CHANGED = "PasswordChanged"
    ACCESS_RECOVERED = "AccessRecovered"
    ACCOUNT_CREATED = "AccountCreated"
    ACCOUNT_CHANGED = "AccountChanged"
    ACCOUNT_DELETED = "AccountDeleted"
    TOKEN_CREATED = "TokenCreated"
    TOKEN_CHANGED = "TokenChanged"
    TOKEN_CONFIRMED = "TokenConfirmed"
    TOKEN_REVOKED = "TokenRevoked"
    TOKEN_DELETED = "TokenDeleted"


@dataclass(frozen=True, slots=True)
class NewEvent:
    uid: str | None  # Of its namespace, or None if it concerns all of nsdash.
    at: datetime
    reason: EventReason
    message: str
    data: dict[str, Any] = field(default_factory=dict)
    actor: str | None = None  # Who asked for it, or None if the controller acted by itself.
    phase: str = ""  # That the namespace entered.
    topic: str = ""  # What makes it a repeat, if its message can differ each time.


def record(entries: Iterable[NewEvent]) -> None:
    """Store entries in order. Call it in the transaction that stores what they tell of."""
    unsaved: list[Event] = []
    for entry in entries:
        row = _row(entry)
        replaced = _repeats.merge(row, entry.topic) if entry.actor is None else ""
        if replaced:
            Event.objects.bulk_create(unsaved)  # The row to replace may be among them.
            unsaved = []
            same = Event.objects.filter(namespace=entry.uid, reason=row.reason, message=replaced)
            Event.objects.filter(pk__in=same.order_by("-pk").values("pk")[:1]).delete()
        unsaved.append(row)
        if entry.uid is None:  # Browsers hear of the others with their namespace's record.
            signals.tell_browsers()
    Event.objects.bulk_create(unsaved)


def changes_before(own: QuerySet[Event], moment: datetime) -> QuerySet[Event]:
    """Of one tenant's lines, those that may explain a finding which began at that moment. Newest first."""
    changes = (EventReason.OBJECT_CHANGED, EventReason.OBJECT_DELETED, EventReason.UPDATED, EventReason.DELETED)
    return own.filter(reason__in=changes, at__range=(moment - JUST_BEFORE, moment)).order_by("-pk")


def _row(entry: NewEvent) -> Event:
    return Event(
        namespace_id=entry.uid,
        at=entry.at,
        hour=int(entry.at.timestamp() // 3600),
        actor=CONTROLLER if entry.actor is None else storable(entry.actor),
        reason=entry.reason,
        message=storable(entry.message),
        phase=entry.phase,
        data=storable_json(entry.data) if entry.data else None,
    )


@dataclass(slots=True)
class _Run:
    """The rows of one sort in one window."""

    began: datetime
    count: int = 0
    merged_since: datetime | None = None
    last_stored: str = ""


class _Repeats:
    def __init__(self) -> None:
        # By a hash of a namespace's UID, a reason, and a topic, a message or None for any. Oldest first.
        self._runs: OrderedDict[int, _Run] = OrderedDict()
        self._lock = threading.Lock()

    def merge(self, row: Event, topic: str) -> str:
        """Count the row. If it is to replace another, reword it and return that one's message."""
        allowances: dict[str | None, int] = {}
        if not row.phase:  # A change of phase is the record of the lifecycle, so it gets only the larger allowance.
            allowances[topic or row.message] = SAME_TOPIC if topic else SAME_MESSAGE
        allowances[None] = SAME_REASON
        with self._lock:
            self._forget_old(row.at)
            for message, allowance in allowances.items():
                run = self._runs.setdefault(hash((row.namespace_id, row.reason, message)), _Run(row.at))
                run.count += 1
                if run.count == allowance:
                    run.merged_since, run.last_stored = row.at, row.message
                elif run.merged_since:
                    _stand_for(row, run.count - allowance + 1, run.merged_since)
                    replaced, run.last_stored = run.last_stored, row.message
                    return replaced
        return ""

    def _forget_old(self, now: datetime) -> None:
        while self._runs:
            oldest = next(iter(self._runs.values()))
            if abs(now - oldest.began) <= WINDOW and len(self._runs) <= MOST_RUNS:
                return
            self._runs.popitem(last=False)


def _stand_for(row: Event, count: int, since: datetime) -> None:
    row.message += f" (The last of {count:,} like it since {since.astimezone(UTC):%H:%M:%S} UTC.)"
    row.data = (row.data or {}) | {"repeats": count}


_repeats = _Repeats()
