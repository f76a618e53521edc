"""Maintains a tenant's holds, which say what is waiting for a release and why.

A leaving tenant's holds keep it from being offboarded. It has at most one hold that needs a person, which ends only on
a release or a relabel. It may also have `StillServed`, which can end by itself. A release overrides both.

The holds of a tenant that stays are about single objects. `OwnedObject` says which objects are held, and
`describe_objects` writes the messages.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime

from django.db.models import Q

from controller.basics.text import short_list
from controller.config import Config
from controller.contract.ownership import Removal
from controller.findings import Fix, HoldReason
from controller.kube.objects import RoleBinding
from controller.lifecycle import queue
from controller.models import Namespace, OwnedObject, Phase, Priority
from controller.models.history import EventReason, NewEvent
from controller.models.states import WANTED

ANY = Q(holds__isnull=False)
MANUAL = ANY & Q(
    holds__has_any_keys=[HoldReason.MASS_REMOVAL, HoldReason.SETTING_CHANGED, HoldReason.DATABASE_RESTORED]
)
# Its label was removed, and nothing suggests an accident. Its functions are then expected to stop working.
LEAVING_ON_PURPOSE = Q(phase=Phase.LEAVING) & ~MANUAL
MOST_NAMED = 20
RESTORED = "nsdash's database was restored or replaced, so it may lack a hold or a pause that the last one had."
_ALSO = " It is also StillServed, so forcing the removal would break running functions: "


@dataclass(frozen=True)
class Hold:
    reason: str
    message: str


def of(record: Namespace) -> list[Hold]:
    """Return the tenant's holds. The hold that needs a person comes first."""
    return [Hold(reason, record.holds[reason]) for reason in HoldReason if record.holds and reason in record.holds]


def in_words(record: Namespace) -> str:
    return (_ALSO if record.phase == Phase.LEAVING else " ").join(hold.message for hold in of(record))


def has_held_objects(record: Namespace) -> bool:
    return bool(record.holds) and record.phase in WANTED


def having(reason: str) -> Q:
    return ANY & Q(holds__has_key=reason)


def how_to_cancel(reason: str, leaving: Sequence[str], config: Config) -> Fix:
    """Return the fix that cancels a held change. `leaving` names the held tenants that are leaving."""
    if reason == HoldReason.PROFILE_ACCESS:
        return Fix("To grant nothing, undo the change to the profile.")
    if reason == HoldReason.COMPONENT_REMOVAL:
        return Fix("To keep the objects, make the component list them again.")
    if not leaving:
        return Fix("To keep the objects, restore the profile, or the namespace's labels that it selects by.")
    label = config.selector.label_command(" ".join(leaving))
    if reason == HoldReason.SETTING_CHANGED:
        return Fix("To cancel the removal, change the setting back and restart nsdash, or add the label", label)
    return Fix("To cancel the removal, put back any other labels that were lost, and then this one", label)


def add_manual_hold(record: Namespace, hold: Hold, now: datetime) -> list[NewEvent]:
    """Give a leaving tenant a hold that needs a person, unless it already has one or was released."""
    present = of(record)
    if record.released or any(each.reason != HoldReason.STILL_SERVED for each in present):
        return []
    return _change(record, [Hold(hold.reason, hold.message + _access_that_stays(record)), *present], now)


def while_served(record: Namespace, why: str, now: datetime) -> list[NewEvent]:
    """Start or reword the `StillServed` hold or, with no `why`, end it."""
    if record.released:
        return []
    holds = [each for each in of(record) if each.reason != HoldReason.STILL_SERVED]
    if why:
        holds.append(Hold(HoldReason.STILL_SERVED, why + _access_that_stays(record)))
    return _change(record, holds, now, ended="Fission no longer needs its accounts.")


def describe_objects(record: Namespace, rows: Iterable[OwnedObject], config: Config, now: datetime) -> list[NewEvent]:
    """Bring the holds of a tenant that stays in line with its objects."""
    held = defaultdict(list)
    for row in sorted(rows, key=lambda each: each.address):
        if row.removal == Removal.HELD:
            held[row.hold].append(row)
        if row.held_template:
            held[HoldReason.PROFILE_ACCESS].append(row)
    holds = [Hold(reason, _message(reason, held[reason], config)) for reason in HoldReason if reason in held]
    return _change(record, holds, now, ended="Nothing is held here any more.")


def _message(reason: str, rows: Collection[OwnedObject], config: Config) -> str:
    many = f"More than {config.removal_hold} tenants"
    sources = short_list(sorted({row.profile or row.component for row in rows}))
    if reason == HoldReason.PROFILE_ACCESS:
        grants = "; ".join(f"{row} would give {row.held_access}" for row in rows)
        message = f"{many} would get access through a change to the profile {sources}. Here: {grants}."
        return message + _still_grant(row for row in rows if row.uid)
    causes = {
        HoldReason.PROFILE_REMOVAL: f"{many} would lose objects at once. These are of the profile {sources}",
        HoldReason.COMPONENT_REMOVAL: f"{many} would lose objects at once. These are of the component {sources}",
        HoldReason.DATABASE_RESTORED: f"{RESTORED} Nothing wants these any more",
    }
    return f"{causes[HoldReason(reason)]}: {short_list(map(str, rows), MOST_NAMED)}.{_still_grant(rows)}"


def _access_that_stays(record: Namespace) -> str:
    """Return a sentence naming the bindings that still grant access, except those of Fission's own accounts."""
    bindings = OwnedObject.objects.filter(namespace=record.uid, kind=RoleBinding.kind.api_kind).exclude(uid="")
    return _still_grant(bindings.exclude(name__startswith="nsdash-", profile="").order_by("name"))


def _still_grant(rows: Iterable[OwnedObject]) -> str:
    bindings = [str(row) for row in rows if row.kind.endswith(RoleBinding.kind.api_kind)]
    if not bindings:
        return ""
    return f" Meanwhile {short_list(bindings, MOST_NAMED)} still {'grants' if len(bindings) == 1 else 'grant'} access."


def _change(record: Namespace, holds: list[Hold], now: datetime, ended: str = "") -> list[NewEvent]:
    """Set the tenant's holds, and return the history event if they changed.

    Even a new message is an event. That is how a release notices that a hold changed after the person confirmed.
    """
    if holds == of(record):
        return []
    if record.phase == Phase.LEAVING and not record.holds:  # A hold turns repairs back on, so run a round.
        queue.request(record, now, Priority.FLEET)
    record.holds = {hold.reason: hold.message for hold in holds} or None
    if not holds:
        return [NewEvent(record.uid, now, EventReason.HOLD_ENDED, ended)]
    data = {"holds": [asdict(hold) for hold in holds]}
    return [NewEvent(record.uid, now, EventReason.HELD, f"{holds[0].reason}: {in_words(record)}", data)]
