"""One thing that is wrong with an object, and the tests that several rules share."""

import re
from collections.abc import Collection, Iterator
from enum import Enum, auto
from typing import NamedTuple

from controller.config.environment import NAMESPACE_NAME
from controller.findings import Reason
from controller.fission.install import Install
from controller.kube.reader import Reader


class RefusedBy(Enum):
    API_SERVER = auto()  # Its schema or Fission's webhook, whoever sends the object.
    KUBECTL = auto()  # The API server too, unless `fission spec apply` sends it, which mends or drops the field.
    SERVICE = auto()  # The object is stored, and then does not work.


class Fault(NamedTuple):
    message: str  # A sentence that names the field, without its full stop.
    advice: str  # What to do, also without a full stop.
    reason: Reason = Reason.INVALID_OBJECT
    refused_by: RefusedBy = RefusedBy.API_SERVER
    # Only a warning. Fission's main branch may take it, which also says that it is 1.27, or the tool may drop it.
    in_doubt: bool = False
    is_stripped: bool = False  # If an object that has it is there already, Fission leaves the field out of its pods.


Faults = Iterator[Fault]


def is_from(install: Install, minor: int) -> bool:
    return bool(install.version) and install.is_at_least(1, minor)


def is_before(install: Install, minor: int) -> bool:
    return not install.is_at_least(1, minor)


def by_the_old_webhook(install: Install) -> RefusedBy:
    """For a rule that the CRDs of 1.25 could not take over from the webhook."""
    return RefusedBy.API_SERVER if is_before(install, 25) else RefusedBy.SERVICE


def is_label(text: str) -> bool:
    return bool(NAMESPACE_NAME.fullmatch(text))


def is_subdomain(text: str) -> bool:
    return len(text) <= 253 and all(re.fullmatch(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?", part) for part in text.split("."))


def not_a_label(field: str, name: str, reason: Reason = Reason.INVALID_OBJECT) -> Faults:
    if not is_label(name):
        advice = f"Use at most 63 lower-case letters, digits and inner hyphens in {field}"
        yield Fault(f"{field} is {'not a DNS label' if name else 'empty'}, which Fission refuses", advice, reason)


def not_among(raw: Reader, field: str, allowed: Collection[str]) -> Faults:
    """Give "" among those allowed if the field may be left out."""
    if (value := raw.text(field)) not in allowed:
        advice = f"Set {field} to one of {', '.join(filter(None, allowed))}"
        yield Fault(f"{field} is {value or 'empty'}, which Fission refuses", advice)


def below_zero(raw: Reader, *fields: str) -> Faults:
    for field in fields:
        if raw.number(field) < 0:
            yield Fault(f"{field} is below 0, which Fission refuses", f"Set {field} to 0 or more")
