"""The status conditions that Fission writes on its objects from 1.24. They outrank what nsdash infers."""

from collections.abc import Container

import msgspec

from controller.basics.text import one_line
from controller.kube.reader import Reader

LONGEST_MESSAGE = 500
MOST_UNKNOWN = 5


class FissionCondition(msgspec.Struct, frozen=True):
    holds: bool  # The condition's status is "True".
    reason: str
    message: str
    since: int = 0

    def __str__(self) -> str:
        return f"{self.reason}: {self.message.rstrip('.')}" if self.message else self.reason


def read_condition(raw: Reader, *types: str) -> FissionCondition | None:
    """The first of these conditions that is False, or else the first that is True.

    A condition whose observedGeneration is older than the object's generation is ignored.
    """
    current = [each for each in _current(raw) if each.text("type") in types]
    first = min(current, key=lambda each: (_holds(each), types.index(each.text("type"))), default=None)
    if first is None:
        return None
    return FissionCondition(True, "", "") if _holds(first) else _quoted(first)


def read_false_condition(raw: Reader, *types: str) -> FissionCondition | None:
    mark = read_condition(raw, *types)
    return mark if mark and not mark.holds else None


def read_true_condition(raw: Reader, type: str) -> FissionCondition | None:
    """For a condition that is bad news when it is True, and so is quoted then."""
    return next((_quoted(each) for each in _current(raw) if each.text("type") == type and _holds(each)), None)


def read_unknown_conditions(raw: Reader, known: Container[str]) -> dict[str, FissionCondition]:
    """The False conditions of any other type, by type."""
    unknown = [each for each in _current(raw) if each.text("type") not in known and not _holds(each)]
    return {each.text("type")[:100]: _quoted(each) for each in unknown[:MOST_UNKNOWN]}


def _current(raw: Reader) -> list[Reader]:
    def is_outdated(condition: Reader) -> bool:
        observed = condition.number("observedGeneration")
        return bool(observed) and observed < raw.number("metadata.generation")

    decided = (each for each in raw.each("status.conditions") if each.text("status") in ("True", "False"))
    return [each for each in decided if not is_outdated(each)]


def _holds(condition: Reader) -> bool:
    return condition.text("status") == "True"


def _quoted(condition: Reader) -> FissionCondition:
    message = one_line(condition.text("message"))[:LONGEST_MESSAGE]
    return FissionCondition(_holds(condition), condition.text("reason"), message, condition.time("lastTransitionTime"))
