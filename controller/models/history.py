"""The only way to record history: make a `NewEvent` and pass it to `record`.

An entry has a message for people, and `data` with the same facts for programs. Neither names another tenant, so anyone
who may see a namespace may read its history.

The controller's repeated entries are merged, so that something that flaps adds a few rows and not thousands. Entries
with the same namespace and reason are counted in groups, each for one `WINDOW`: by topic (limit `SAME_TOPIC`), by
message if there is no topic (`SAME_MESSAGE`), and all together (`SAME_REASON`). Up to a group's limit, each entry gets
a row. Past the limit, each entry replaces the group's newest row and says how many entries were merged. The newest row
therefore always shows the present state.

Any of a tenant's changes may be the one that broke something, so a change never replaces that of another object. Its
groups are its message and its object (`SAME_OBJECT`). Past `MOST_CHANGES` rows, one last row counts the rest.

Each process counts in its own memory, so a restart costs a few extra rows. A person's actions are never merged.
"""

import threading
from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Any

from django.db.models import QuerySet

from controller.basics.text import pluralize, storable, storable_json
from controller.database import signals
from controller.models.records import Event

CONTROLLER = "nsdash"
WINDOW = timedelta(minutes=10)
CAUSE_LOOKBACK = timedelta(minutes=20)  # The slowest finding to appear is a stuck build, after 15 minutes.
SAME_TOPIC, SAME_MESSAGE, SAME_REASON = 3, 10, 100
SAME_OBJECT, MOST_CHANGES = 100, 1000
MAX_GROUPS = 100_000


class EventReason(StrEnum):
    """The reason of a line of history. docs/reference/history.md lists each with its data, which a test compares."""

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
    NOT_DELIVERED = "NotDelivered"
    RESTORE_DETECTED = "RestoreDetected"
    LEASE_CHANGED = "LeaseChanged"

    RESYNC_REQUESTED = "ResyncRequested"
    RELEASED = "Released"
    PAUSED = "Paused"
    RESUMED = "Resumed"
    SILENCED = "Silenced"
    SILENCE_ENDED = "SilenceEnded"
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


_REASONS = list(EventReason)
BY_PEOPLE = _REASONS[_REASONS.index(EventReason.RESYNC_REQUESTED) :]  # The last group above.
TENANT_CHANGES = (EventReason.OBJECT_CHANGED, EventReason.OBJECT_DELETED)  # `data["object"]` is the object's title.


@dataclass(frozen=True, slots=True)
class NewEvent:
    uid: str | None  # The namespace's UID, or None if the entry concerns all of nsdash.
    at: datetime
    reason: EventReason
    message: str
    data: dict[str, Any] = field(default_factory=dict)
    actor: str | None = None  # Who asked for it, or None if the controller acted by itself.
    phase: str = ""  # The phase that the namespace entered, if any.
    topic: str = ""  # Entries with the same topic count as repeats, even if their messages differ.


def record(entries: Iterable[NewEvent]) -> None:
    """Store the entries in order. Call this in the transaction that stores the change that they describe."""
    unsaved: list[Event] = []
    for entry in entries:
        row = _row(entry)
        replaced = _repeats.merge(row, entry.topic) if entry.actor is None else ""
        if replaced:
            _remove_newest(unsaved, entry, replaced)
        unsaved.append(row)
        if entry.uid is None:  # For a namespace's entry, saving the namespace's record notifies browsers.
            signals.notify_browsers()
    Event.objects.bulk_create(unsaved)


def changes_before(own: QuerySet[Event], moment: datetime) -> QuerySet[Event]:
    """Filter one tenant's history to the changes that may explain a finding that began at `moment`, newest first."""
    changes = (*TENANT_CHANGES, EventReason.UPDATED, EventReason.DELETED)
    return own.filter(reason__in=changes, at__range=(moment - CAUSE_LOOKBACK, moment)).order_by("-pk")


def _remove_newest(unsaved: list[Event], entry: NewEvent, message: str) -> None:
    """Remove the newest row that has this message and the entry's namespace and reason, whether it is saved or not."""
    for index in reversed(range(len(unsaved))):
        row = unsaved[index]
        if (row.namespace_id, row.reason, row.message) == (entry.uid, entry.reason, message):
            del unsaved[index]
            return
    same = Event.objects.filter(namespace=entry.uid, reason=entry.reason, message=message)
    Event.objects.filter(pk__in=same.order_by("-pk").values("pk")[:1]).delete()


def _row(entry: NewEvent) -> Event:
    return Event(
        namespace_id=entry.uid,
        at=entry.at,
        actor=CONTROLLER if entry.actor is None else storable(entry.actor),
        reason=entry.reason,
        message=storable(entry.message),
        phase=entry.phase,
        data=storable_json(entry.data) if entry.data else None,
    )


@dataclass(slots=True)
class _Group:
    """Counts the entries that repeat each other within one window."""

    began: datetime
    count: int = 0
    merged_since: datetime | None = None
    last_stored: str = ""

    def covers(self, moment: datetime) -> bool:
        return abs(moment - self.began) <= WINDOW


class _RepeatCounter:
    def __init__(self) -> None:
        # Keyed by a hash of (namespace UID, reason, topic or message or object or None for all). Oldest first.
        self._groups: OrderedDict[int, _Group] = OrderedDict()
        self._lock = threading.Lock()

    def merge(self, row: Event, topic: str) -> str:
        """Count the row, and return the message of the stored row that it replaces, or "" if it replaces none.

        A row that replaces another gets the number of merged entries added to its message and data.
        """
        with self._lock:
            self._forget_old(row.at)
            if row.reason in TENANT_CHANGES:
                return self._merge_change(row)
            limits: dict[str | None, int] = {}
            if not row.phase:  # Phase changes record the lifecycle, so only the highest limit applies to them.
                limits[topic or row.message] = SAME_TOPIC if topic else SAME_MESSAGE
            limits[None] = SAME_REASON
            return self._merge_within(limits, row)

    def _merge_change(self, row: Event) -> str:
        all_changes = self._group(hash((row.namespace_id, row.reason, None)), row.at)
        if all_changes.count < MOST_CHANGES:
            title = (row.data or {}).get("object", "")
            replaced = self._merge_within({row.message: SAME_MESSAGE, title: SAME_OBJECT}, row)
            if not replaced:
                all_changes.count += 1
            return replaced
        all_changes.count += 1
        all_changes.merged_since = all_changes.merged_since or row.at
        _keep_only_a_count(row, all_changes.count - MOST_CHANGES, all_changes.merged_since)
        replaced, all_changes.last_stored = all_changes.last_stored, row.message
        return replaced

    def _merge_within(self, limits: dict[str | None, int], row: Event) -> str:
        for shared, limit in limits.items():
            group = self._group(hash((row.namespace_id, row.reason, shared)), row.at)
            group.count += 1
            if group.count == limit:
                group.merged_since, group.last_stored = row.at, row.message
            elif group.merged_since:
                _add_repeat_count(row, group.count - limit + 1, group.merged_since)
                replaced, group.last_stored = group.last_stored, row.message
                return replaced
        return ""

    def _group(self, key: int, now: datetime) -> _Group:
        # Entries can come out of order, so `_forget_old` may have stopped before it reached this group.
        if key in self._groups and not self._groups[key].covers(now):
            del self._groups[key]
        return self._groups.setdefault(key, _Group(now))

    def _forget_old(self, now: datetime) -> None:
        while self._groups:
            oldest = next(iter(self._groups.values()))
            if oldest.covers(now) and len(self._groups) <= MAX_GROUPS:
                return
            self._groups.popitem(last=False)


def _add_repeat_count(row: Event, count: int, since: datetime) -> None:
    row.message += f" (The last of {count:,} like it since {since.astimezone(UTC):%H:%M:%S} UTC.)"
    row.data = (row.data or {}) | {"repeats": count}


def _keep_only_a_count(row: Event, count: int, since: datetime) -> None:
    more = pluralize(count, "more deletion" if row.reason == EventReason.OBJECT_DELETED else "more change")
    row.message = f"{more} since {since.astimezone(UTC):%H:%M:%S} UTC. Past {MOST_CHANGES:,}, they are only counted."
    row.data = {"count": count}


_repeats = _RepeatCounter()
