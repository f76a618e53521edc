"""What keeps a leaving namespace from being removed.

A namespace has at most two holds. One that needs a person (`MassRemoval` or `SettingChanged`) ends only on
a release or a relabel. `StillServed` also ends by itself. A release overrides both, so both are shown.

A namespace that stays can have a hold of another sort, `ProfileRemoval`, which keeps objects that its profiles
no longer want. People see and release it in the same way.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

from django.db.models import Q

from controller.basics.text import some
from controller.config import Config
from controller.findings import Fix, HoldReason
from controller.models import Namespace, Phase
from controller.models.history import Entry, Happened
from controller.models.states import WANTED

NO_HOLD: dict[str, Any] = {"holds": None, "hold": "", "hold_message": ""}
_ALSO = " It is also StillServed, so a release would break running functions: "
_HOLDING_OBJECTS = Q(held_objects__isnull=False, phase__in=WANTED)
ANY = (Q(phase=Phase.LEAVING) & ~Q(hold="")) | _HOLDING_OBJECTS


@dataclass(frozen=True)
class Hold:
    reason: str
    message: str


def of(record: Namespace) -> list[Hold]:
    """The one that needs a person comes first."""
    if not record.hold:
        return []
    holds = [Hold(each["reason"], each["message"]) for each in record.holds or ()]
    if holds and (holds[0].reason, _in_words(holds)) == (record.hold, record.hold_message):
        return holds
    # An older release wrote it, and knew only the words.
    first, _, served = record.hold_message.partition(_ALSO)
    return [Hold(record.hold, first), *([Hold(HoldReason.STILL_SERVED, served)] if served else [])]


def shown(record: Namespace) -> list[Hold]:
    """Of either sort."""
    return [on_objects(record)] if has_held_objects(record) else of(record)


def on_objects(record: Namespace) -> Hold:
    titles, profiles = (sorted(set(each)) for each in zip(*record.held_objects.values(), strict=True))
    message = f"Many tenants would lose objects of the profile {some(profiles)} at once. Here: {some(titles)}."
    return Hold(HoldReason.PROFILE_REMOVAL, message)


def has_held_objects(record: Namespace) -> bool:
    return bool(record.held_objects) and record.phase in WANTED


def having(reason: str) -> Q:
    """Records with this hold, whether it is their first or their second."""
    if reason == HoldReason.PROFILE_REMOVAL:
        return _HOLDING_OBJECTS
    # SQLite cannot search inside `holds`, and an older release writes only the message.
    return Q(hold=reason) | Q(hold_message__contains=_ALSO) if reason == HoldReason.STILL_SERVED else Q(hold=reason)


def way_out(reason: str, names: Sequence[str], config: Config) -> Fix:
    """How to cancel a removal that is held for this reason. The other way out is always a release."""
    if reason == HoldReason.PROFILE_REMOVAL:
        return Fix("To keep them, restore the profile.")
    label = config.selector.label_command(" ".join(names))
    if reason == HoldReason.SETTING_CHANGED:
        return Fix("To cancel the removal, change the setting back and restart nsdash, or add the label", label)
    return Fix("To cancel the removal, put the label back", label)


def needs_a_person(record: Namespace, hold: Hold, now: datetime) -> list[Entry]:
    """Add such a hold, unless there is one."""
    present = of(record)
    if any(each.reason != HoldReason.STILL_SERVED for each in present):
        return []
    return _change(record, [hold, *present], now)


def while_served(record: Namespace, why: str, now: datetime) -> list[Entry]:
    """Start or reword the `StillServed` hold or, with no `why`, end it."""
    holds = [each for each in of(record) if each.reason != HoldReason.STILL_SERVED]
    if why:
        holds.append(Hold(HoldReason.STILL_SERVED, why))
    return _change(record, holds, now)


def clear(record: Namespace) -> None:
    record.holds, record.hold, record.hold_message = None, "", ""


def _change(record: Namespace, holds: list[Hold], now: datetime) -> list[Entry]:
    if record.released or holds == of(record):
        return []
    if not holds:
        clear(record)
        return [Entry(record.uid, now, Happened.HOLD_ENDED, "Fission no longer needs its accounts.")]
    record.holds = [asdict(hold) for hold in holds]
    record.hold, record.hold_message = holds[0].reason, _in_words(holds)
    return [Entry(record.uid, now, Happened.HELD, f"{record.hold}: {record.hold_message}", {"holds": record.holds})]


def _in_words(holds: list[Hold]) -> str:
    """For the API's `hold.message`, which programs of the first release read, and for its processes."""
    return _ALSO.join(hold.message for hold in holds)
