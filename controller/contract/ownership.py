"""Tracks which objects nsdash owns. A round reads the records from the database and reports changes to them.

An object is nsdash's if its UID was recorded, or if it has nsdash's label and a name that nsdash wants there.
Tenants can edit labels, so a label alone proves nothing: a labelled copy under another name is the tenant's, and a
recorded object stays nsdash's when its label is taken off.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from controller.contract.writes import Address


class Removal(StrEnum):
    """How far an object is on its way to being deleted. `lifecycle/gate.py` moves it on."""

    NONE = ""
    WAITING = "waiting"  # Nothing wants it, and its grace period is not over.
    HELD = "held"
    IN_DOUBT = "in-doubt"  # Its likely replacement cannot be created, so the removal is postponed.
    ALLOWED = "allowed"  # Its grace period is over.
    RELEASED = "released"  # A person confirmed it.
    AFTER_PODS = "after-pods"  # A guard rail of an offboarded tenant, which stays while pods run there.


UNHELD = (Removal.WAITING, Removal.ALLOWED, Removal.RELEASED)  # The object will go with no further release.
NOT_AT_THE_GATE = (Removal.NONE, Removal.IN_DOUBT, Removal.AFTER_PODS)


@dataclass(frozen=True, slots=True)
class Ownership:
    """One row of the model `OwnedObject`, which describes the fields."""

    address: Address
    uid: str = ""
    revision: str = ""
    removal: str = Removal.NONE
    hold: str = ""
    profile: str = ""
    keep: bool = False
    template: str = ""
    held_template: str = ""

    @property
    def may_be_deleted(self) -> bool:
        return self.removal in (Removal.ALLOWED, Removal.RELEASED)


@dataclass
class OwnershipChanges:
    """Changes to the `OwnedObject` rows that one attempt of one component found, and that are not stored yet."""

    found: dict[Address, Ownership] = field(default_factory=dict)  # Objects of nsdash's, each with its UID.
    lost: set[Address] = field(default_factory=set)  # They are deleted, or are someone else's now.
    unwanted: set[Address] = field(default_factory=set)
    in_doubt: set[Address] = field(default_factory=set)
    wanted_again: set[Address] = field(default_factory=set)
    left_for_pods: set[Address] = field(default_factory=set)

    def __bool__(self) -> bool:
        return any((self.found, self.lost, self.unwanted, self.in_doubt, self.wanted_again, self.left_for_pods))


class OwnershipTracker:
    """Collects one attempt's `OwnershipChanges`. Only differences are noted, so a converged tenant causes no write."""

    def __init__(self, recorded: Mapping[Address, Ownership]) -> None:
        self.recorded = recorded
        self.changes = OwnershipChanges()

    def found(self, address: Address, uid: str, revision: str, profile: str = "", *, keep: bool = False) -> None:
        """Note that nsdash owns this object. `profile` and `keep` apply only if the object has no record yet."""
        self.changes.lost.discard(address)
        self.changes.found.pop(address, None)
        recorded = self.recorded.get(address)
        seen = (uid, revision, address.api_version)
        if recorded is None or (recorded.uid, recorded.revision, recorded.address.api_version) != seen:
            self.changes.found[address] = Ownership(address, uid, revision, profile=profile, keep=keep)

    def lost(self, address: Address) -> None:
        self.changes.found.pop(address, None)
        if address in self.recorded:
            self.changes.lost.add(address)

    def wanted(self, addresses: Collection[Address]) -> None:
        self.changes.wanted_again.update(
            address for address in addresses if address in self.recorded and self.recorded[address].removal
        )

    def unwanted(self, addresses: Collection[Address]) -> None:
        self.changes.unwanted.update(
            address for address in addresses if self.recorded[address].removal in NOT_AT_THE_GATE
        )

    def in_doubt(self, address: Address) -> None:
        if self.recorded[address].removal in (Removal.WAITING, Removal.ALLOWED):
            self.changes.in_doubt.add(address)
