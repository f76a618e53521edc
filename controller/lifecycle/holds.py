"""What keeps a leaving namespace from being removed.

A namespace has at most two holds. One that needs a person (`MassRemoval` or `SettingChanged`) ends only on
a release or a relabel. `StillServed` also ends by itself. A release overrides both, so both are shown.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

from django.db.models import Q

from controller.config import Config
from controller.findings import Fix, HoldReason
from controller.models import Namespace
from controller.models.history import Entry, Happened

NO_HOLD: dict[str, Any] = {"holds": None, "hold": "", "hold_message": ""}
_ALSO = " It is also StillServed, so a release would break running functions: "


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


def having(reason: str) -> Q:
    """Records with this hold, whether it is their first or their second."""
    return Q(hold=reason) | Q(hold_message__contains=_ALSO) if reason == HoldReason.STILL_SERVED else Q(hold=reason)


def way_out(reason: str, names: Sequence[str], config: Config) -> Fix:
    """How to keep namespaces that are held for this reason. The other way out is always a release."""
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
