"""The status conditions that Fission writes on its objects from 1.24. They outrank what nsdash infers."""

import msgspec

from controller.basics.text import one_line
from controller.kube.reader import Reader

LONGEST_MESSAGE = 500


class FissionCondition(msgspec.Struct, frozen=True):
    holds: bool  # The condition's status is "True".
    reason: str
    message: str

    def __str__(self) -> str:
        return f"{self.reason}: {self.message.rstrip('.')}" if self.message else self.reason


def read_condition(raw: Reader, *types: str) -> FissionCondition | None:
    """The first of these conditions that is False, or else the first that is True.

    A condition whose observedGeneration is older than the object's generation is ignored.
    """
    found = []
    for condition in raw.each("status.conditions"):
        if condition.text("type") not in types or condition.text("status") not in ("True", "False"):
            continue
        observed = condition.number("observedGeneration")
        if observed and observed < raw.number("metadata.generation"):
            continue
        holds = condition.text("status") == "True"
        words = FissionCondition(False, condition.text("reason"), one_line(condition.text("message"))[:LONGEST_MESSAGE])
        found.append((holds, types.index(condition.text("type")), FissionCondition(True, "", "") if holds else words))
    return min(found, key=lambda each: each[:2])[2] if found else None


def read_false_condition(raw: Reader, *types: str) -> FissionCondition | None:
    mark = read_condition(raw, *types)
    return mark if mark and not mark.holds else None
