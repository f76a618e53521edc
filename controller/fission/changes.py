"""What differs between two projections of one of Fission's objects, in words that may be kept.

Only the values of a kind's `history_fields` are ever told, so a package's contents and the values of variables cannot
reach the history. Of its `history_markers`, only the names are told.
"""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from controller.basics.text import storable
from controller.fission.kinds import TENANT_KINDS
from controller.fission.objects import FissionObject, Package
from controller.kube.kinds import KubeObject

LONGEST_VALUE = 300
RECENT_WRITE = timedelta(seconds=2)

JOURNALED_KINDS = {each.kind.name: each for each in TENANT_KINDS if each.kind.journaled}


class Difference(NamedTuple):
    field: str
    old: str | None = None  # Both are None if the values are not kept.
    new: str | None = None

    def __str__(self) -> str:
        if self.old is None:
            return f"its {self.field} changed"
        return f"{self.field} was {self.old or 'unset'}, and is {self.new or 'unset'}"


def spec_of(seen: FissionObject) -> dict[str, str]:
    """Each value as short text. One that is not set is empty."""
    return {field: storable(value, LONGEST_VALUE) for field, value in seen.history_fields().items()}


def differences(old: FissionObject, new: FissionObject) -> list[Difference]:
    if not old.spec_generation:  # A projection without it has too few fields to compare.
        return []
    if (old.uid, old.spec_generation) == (new.uid, new.spec_generation):
        return []  # The spec is the same, even if a new version of nsdash keeps more of it.
    before, after = spec_of(old), spec_of(new)
    found = [Difference(field, before[field], after[field]) for field in before if before[field] != after[field]]
    markers = new.history_markers()
    return found + [Difference(part) for part, was in old.history_markers().items() if was not in (None, markers[part])]


def spec_changed(old: KubeObject, new: KubeObject) -> bool:
    """True if the spec changed, even in a field that nsdash does not keep.

    A new generation alone does not prove that: a deletion raises it too, and on older CRDs so does a new status.
    """
    return new.spec_generation != old.spec_generation and (old.deleting, _status(old)) == (new.deleting, _status(new))


def author(old: KubeObject, new: KubeObject, changed: Iterable[Difference], now: datetime) -> str:
    """The field manager that made the change, or "" if that is not certain.

    The server dates each manager's last write to the second, and keeps no trace of one that only removed fields.
    """
    wrote = [manager for manager, time in new.writers.items() if old.writers.get(manager) != time]
    if not wrote and any(each.new for each in changed):  # A manager may have written twice in one second.
        wrote = [manager for manager, time in new.writers.items() if time >= (now - RECENT_WRITE).isoformat()]
    return wrote[0] if len(wrote) == 1 else ""


def _status(seen: KubeObject) -> object:
    if isinstance(seen, Package):
        return seen.status, seen.updated, seen.log, seen.unmarked
    return [getattr(seen, field, None) for field in ("status", "mark", "refusal", "seen")]
