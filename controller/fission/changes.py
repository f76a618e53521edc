"""What differs between two projections of one of Fission's objects, in words that may be kept.

Only a kind's `history_fields` are ever compared, so a package's contents and the values of variables cannot reach
the history. A projection does not have them in the first place.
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
    old: str
    new: str

    def __str__(self) -> str:
        return f"{self.field} was {self.old or 'unset'}, and is {self.new or 'unset'}"


def spec_of(seen: FissionObject) -> dict[str, str]:
    """Each value as short text. One that is not set is empty."""
    return {field: storable(value, LONGEST_VALUE) for field, value in seen.history_fields().items()}


def differences(old: FissionObject, new: FissionObject) -> list[Difference]:
    before, after = spec_of(old), spec_of(new)
    return [Difference(field, before[field], after[field]) for field in before if before[field] != after[field]]


def spec_changed(old: KubeObject, new: KubeObject) -> bool:
    """True if the spec changed, even in a field that nsdash does not keep.

    A new generation alone does not prove that: a deletion raises it too, and on older CRDs so does a new status.
    """
    if isinstance(old, Package) and isinstance(new, Package) and _code(old) != _code(new):
        return True
    return new.spec_generation != old.spec_generation and (old.deleting, _status(old)) == (new.deleting, _status(new))


def author(old: KubeObject, new: KubeObject, changed: Iterable[Difference], now: datetime) -> str:
    """The field manager that made the change, or "" if that is not certain.

    The server dates each manager's last write to the second, and keeps no trace of one that only removed fields.
    """
    wrote = [manager for manager, time in new.writers.items() if old.writers.get(manager) != time]
    if not wrote and any(each.new for each in changed):  # A manager may have written twice in one second.
        wrote = [manager for manager, time in new.writers.items() if time >= (now - RECENT_WRITE).isoformat()]
    return wrote[0] if len(wrote) == 1 else ""


def _code(package: Package) -> object:
    return package.contents, package.archive_keys


def _status(seen: KubeObject) -> object:
    if isinstance(seen, Package):
        return seen.status, seen.updated, seen.log, seen.unmarked
    return [getattr(seen, field, None) for field in ("status", "mark", "refusal", "seen")]
