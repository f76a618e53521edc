"""Reads and writes the records of nsdash's own objects."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any

from django.db.models import F, Q, QuerySet

from controller.config import Config, Strategy
from controller.contract.ownership import OwnershipChanges, Removal
from controller.contract.writes import Address
from controller.database.db import chunks, upsert
from controller.lifecycle import holds, records
from controller.models import Namespace, OwnedObject
from controller.models.states import MANAGED, WANTED

WANTED_AGAIN: dict[str, Any] = {"removal": Removal.NONE, "remove_at": None, "hold": ""}
UNWANTED: dict[str, Any] = {"removal": Removal.WAITING, "remove_at": None, "hold": ""}
NO_HELD_ACCESS: dict[str, Any] = {"held_template": "", "held_access": ""}
IS_HELD = Q(removal=Removal.HELD) | ~Q(held_template="")


def load(uids: Collection[str], **filters: object) -> defaultdict[str, list[OwnedObject]]:
    """Return the OwnedObject rows of these tenants, by tenant UID."""
    rows = defaultdict(list)
    for chunk in chunks(uids):
        for row in OwnedObject.objects.filter(namespace__in=chunk, **filters):
            rows[row.namespace_id].append(row)
    return rows


class Updates:
    """Collects changes to many rows and saves them in bulk. The rows must be read in the same transaction."""

    def __init__(self) -> None:
        self._changed: dict[int, OwnedObject] = {}  # By `id`, since a new row has no primary key yet.
        self._deleted: list[int] = []

    def add(self, row: OwnedObject) -> None:
        self._changed[id(row)] = row

    def change(self, row: OwnedObject, **fields: Any) -> None:
        for name, value in fields.items():
            if getattr(row, name) != value:
                setattr(row, name, value)
                self.add(row)

    def delete(self, row: OwnedObject) -> None:
        self._changed.pop(id(row), None)
        if row.pk:
            self._deleted.append(row.pk)

    def save(self) -> None:
        for chunk in chunks(self._deleted):
            OwnedObject.objects.filter(pk__in=chunk).delete()
        upsert(list(self._changed.values()), "namespace", "component", "group", "kind", "object_namespace", "name")


class Reports:
    """Stores what a batch of rounds found out about their objects. Use it inside one transaction."""

    def __init__(self, uids: Collection[str]) -> None:
        self._rows: defaultdict[tuple[str, str], dict[Address, OwnedObject]] = defaultdict(dict)
        for uid, rows in load(uids).items():
            for row in rows:
                self._rows[uid, row.component][row.address] = row
        self._updates = Updates()
        self._holds_changed: set[str] = set()

    def add(self, record: Namespace, component: str, changes: OwnershipChanges, *, is_current: bool) -> None:
        """Apply what a component reported about its objects.

        A result that is not current may describe an older state, so it only adds missing rows and UIDs.
        """
        rows = self._rows[record.uid, component]
        for address, found in changes.found.items():
            if address in rows:
                if is_current or not rows[address].uid:
                    seen = {"uid": found.uid, "revision": found.revision, "api_version": found.address.api_version}
                    self._updates.change(rows[address], **seen)
                continue
            # A profile's object has a row while it is wanted. With no row, it was created too late and must go.
            is_unwanted = bool(found.profile) or record.phase not in MANAGED
            fields = {"uid": found.uid, "revision": found.revision, "profile": found.profile, "keep": found.keep}
            if is_unwanted:
                fields |= UNWANTED
            rows[address] = OwnedObject.at(record.uid, component, address, **fields)
            self._updates.add(rows[address])
        if not is_current:
            return
        # The leader may have found a profile's object to be wanted again since the round's snapshot.
        still_unwanted = {address for address, row in rows.items() if row.removal or not row.profile}
        not_held = {address for address, row in rows.items() if row.removal in (Removal.WAITING, Removal.ALLOWED)}
        for addresses, fields in (
            (changes.unwanted & still_unwanted, UNWANTED),
            (changes.in_doubt & not_held, UNWANTED | {"removal": Removal.IN_DOUBT}),
            (changes.wanted_again, WANTED_AGAIN),
            (changes.left_for_pods, WANTED_AGAIN | {"removal": Removal.AFTER_PODS}),
        ):
            for address in addresses & rows.keys():
                self._note_if_held(rows[address])
                self._updates.change(rows[address], **fields)
        for address in changes.lost & rows.keys():
            self._note_if_held(rows[address])
            if rows[address].profile and not rows[address].removal and record.phase in MANAGED:
                self._updates.change(rows[address], uid="")  # A profile wants it, so its row stays.
            else:
                self._updates.delete(rows.pop(address))

    def drop_component(self, record: Namespace, component: str) -> None:
        """Delete the rows of a component that is no longer configured. Its objects stay in the cluster."""
        for row in self._rows.pop((record.uid, component), {}).values():
            self._updates.delete(row)
        OwnedObject.objects.filter(namespace=record.uid, component=component).delete()
        self._holds_changed.add(record.uid)

    def left_for_pods(self, record: Namespace) -> list[str]:
        rows = (row for (uid, _), named in self._rows.items() if uid == record.uid for row in named.values())
        return sorted(str(row) for row in rows if row.removal == Removal.AFTER_PODS)

    def save(self, config: Config, now: datetime) -> None:
        """Call this after the tenants' records are saved, since it may change their holds."""
        self._updates.save()
        describe_holds(self._holds_changed, config, now)

    def _note_if_held(self, row: OwnedObject) -> None:
        if row.removal == Removal.HELD or row.held_template:
            self._holds_changed.add(row.namespace_id)


def forget_after_removal(removed: Iterable[Namespace]) -> None:
    """Delete the rows of removed tenants, except for objects that were left in the cluster on purpose.

    nsdash still owns those objects, in case the tenant returns or its last pod ends.
    """
    for chunk in chunks(removed):
        rows = OwnedObject.objects.filter(namespace__in=chunk)
        on_purpose = Q(keep=True) | Q(removal=Removal.AFTER_PODS) | Q(namespace__removed_by=Strategy.TRACK_ONLY)
        rows.filter(~on_purpose | Q(uid="") | Q(namespace__gone=True)).delete()
        rows.exclude(removal=Removal.AFTER_PODS).update(**WANTED_AGAIN)
        rows.update(**NO_HELD_ACCESS)


def describe_holds(uids: Collection[str], config: Config, now: datetime) -> None:
    """Bring these tenants' holds in line with the rows of their objects."""
    for chunk in chunks(uids):
        rows, changed, events = load(chunk), [], []
        for record in Namespace.objects.filter(uid__in=chunk, phase__in=WANTED):
            if new := holds.describe_objects(record, rows[record.uid], config, now):
                changed.append(record)
                events += new
        records.save(changed, events, now)


def grant_held_access(rows: QuerySet[OwnedObject]) -> None:
    rows.exclude(held_template="").update(template=F("held_template"), **NO_HELD_ACCESS)


def release(tenants: QuerySet[Namespace]) -> None:
    rows = OwnedObject.objects.filter(namespace__in=tenants)
    rows.filter(removal=Removal.HELD).update(removal=Removal.RELEASED, hold="")
    grant_held_access(rows)
