"""What one component has written for one namespace. The inventory is stored with that component's status.

With it, nsdash can tell without a request that an object is unchanged since the last write.

It also counts repairs. Another controller that manages the same object may undo every repair, and repairing at once
each time would load the API server for ever. So after a few repairs, each waits twice as long as the last. The same
backoff slows a component whose manifest is different every time, since each write starts another round.
"""

from collections.abc import Container, Iterator
from typing import Any

import msgspec

from controller.contract.writes import Action, Address, Write

REPAIRS_BEFORE_BACKOFF = 5
UPDATES_BEFORE_BACKOFF = 15  # Higher, because people may edit a manifest several times in a row.
FIRST_WAIT, LONGEST_WAIT = 1, 300
BACKOFF_RESET_SECONDS = 60  # The count starts again once a repair has lasted this long.


class InventoryItem(msgspec.Struct, omit_defaults=True):
    """The inventory's entry for one object. The field names are stored as JSON keys."""

    api_version: str
    kind: str
    namespace: str
    name: str

    existed: bool = False  # The object has existed, and nsdash owned it.
    foreign: bool = False  # Someone else's object had the name.
    wanted: str = ""  # A hash of the manifest that `form` and `revision` belong to.
    form: dict[str, str] = {}
    revision: str = ""

    # A write that is needed and has not been made, for `plan`.
    pending: str = ""
    detail: str = ""

    repairs: int = 0  # In a row.
    repaired_at: float = 0
    rival: str = ""  # The field manager that undid the last repair, if known.
    updates: int = 0  # In a row, because the manifest had changed.
    updated_at: float = 0
    resync: int = 0  # The last resync handled. A new resync resets the backoff and may force a live read.

    @property
    def address(self) -> Address:
        return Address.at(self.api_version, self.kind, self.namespace, self.name)

    @property
    def pending_write(self) -> Write | None:
        known = self.pending in tuple(Action)
        return Write(Action(self.pending), self.address, self.detail) if known else None

    @property
    def is_contested(self) -> bool:
        return self.repairs >= REPAIRS_BEFORE_BACKOFF

    @property
    def manifest_flaps(self) -> bool:
        return self.updates > UPDATES_BEFORE_BACKOFF

    @property
    def next_repair_at(self) -> float:
        if not self.is_contested:
            return 0
        doublings = min(self.repairs - REPAIRS_BEFORE_BACKOFF, 30)
        return self.repaired_at + float(min(FIRST_WAIT * 2**doublings, LONGEST_WAIT))

    def count_repair(self, now: float) -> None:
        if not self.is_contested and now - self.repaired_at > BACKOFF_RESET_SECONDS:
            self.repairs = 0
        self.repairs += 1
        self.repaired_at = now

    def count_update(self, now: float) -> None:
        in_a_row = self.manifest_flaps or now - self.updated_at <= BACKOFF_RESET_SECONDS
        self.updates = self.updates + 1 if in_a_row else 1
        self.updated_at = now
        if self.manifest_flaps:
            self.count_repair(now)

    def reset_backoff(self) -> None:
        if self.manifest_flaps:
            self.updates = 0
        self.repairs, self.repaired_at, self.rival = 0, 0, ""


StoredInventory = list[dict[str, Any]]  # As JSON.


class Inventory:
    def __init__(self, stored: StoredInventory | None = None) -> None:
        self.is_new = stored is None  # If so, an object with no item may still have been written before.
        self.store_if_empty = stored is not None
        self._items = {item.address: item for item in msgspec.convert(stored or [], list[InventoryItem])}

    def __iter__(self) -> Iterator[InventoryItem]:
        return iter(list(self._items.values()))

    def __len__(self) -> int:
        return len(self._items)

    def other_than(self, addresses: Container[Address | None]) -> list[InventoryItem]:
        return [item for address, item in self._items.items() if address not in addresses]

    def get(self, address: Address) -> InventoryItem | None:
        return self._items.get(address)

    def item(self, address: Address) -> InventoryItem:
        """Return the item for this address, adding an empty item if there is none."""
        if address not in self._items:
            self._items[address] = InventoryItem(address.api_version, address.kind, address.namespace, address.name)
        self._items[address].api_version = address.api_version
        return self._items[address]

    def drop(self, address: Address) -> None:
        self._items.pop(address, None)

    def add_missing(self, other: "Inventory") -> None:
        for item in other:
            self._items.setdefault(item.address, item)

    def stored(self) -> StoredInventory | None:
        """Return the JSON to store, or None if there is nothing to remember, as is usual for built-in components."""
        if not self._items:
            return [] if self.store_if_empty else None
        return [msgspec.to_builtins(self._items[address]) for address in sorted(self._items)]
