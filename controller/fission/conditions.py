"""What Fission itself wrote about an object, which it does from 1.24. That outranks nsdash's inference."""

import msgspec

from controller.basics.text import one_line
from controller.kube.reader import Reader

LONGEST_MESSAGE = 500


class Mark(msgspec.Struct, frozen=True):
    holds: bool
    reason: str
    message: str

    def __str__(self) -> str:
        return f"{self.reason}: {self.message.rstrip('.')}" if self.message else self.reason


def mark_of(raw: Reader, *types: str) -> Mark | None:
    """The first of these conditions that is False or, failing that, True. One about an older spec does not count."""
    found = []
    for condition in raw.each("status.conditions"):
        if condition.text("type") not in types or condition.text("status") not in ("True", "False"):
            continue
        observed = condition.number("observedGeneration")
        if observed and observed < raw.number("metadata.generation"):
            continue
        holds = condition.text("status") == "True"
        words = Mark(False, condition.text("reason"), one_line(condition.text("message"))[:LONGEST_MESSAGE])
        found.append((holds, types.index(condition.text("type")), Mark(True, "", "") if holds else words))
    return min(found, key=lambda each: each[:2])[2] if found else None


def refusal_of(raw: Reader, *types: str) -> Mark | None:
    mark = mark_of(raw, *types)
    return mark if mark and not mark.holds else None
