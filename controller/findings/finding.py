from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

Severity = Literal["warning", "error"]


@dataclass(frozen=True)
class Fix:
    """What to do about a problem: words for a person, a command that runs as it stands, or both."""

    advice: str = ""
    command: str = ""

    def __str__(self) -> str:
        """On one line, as the field `fix` of the API has it."""
        if self.advice and self.command:
            return f"{self.advice}: {self.command}"
        return self.advice or self.command

    @classmethod
    def of(cls, fix: "Fix | str") -> "Fix":
        """A component of your own may give plain text. That is advice, unless all of it is a `kubectl` command."""
        if isinstance(fix, Fix):
            return fix
        text = str(fix)
        return cls(command=text) if text.startswith("kubectl ") else cls(advice=text)

    @classmethod
    def from_stored(cls, line: str, command: str) -> "Fix":
        """The database holds the whole line, as `__str__` gives it, and the command in a column of its own."""
        if not command:
            return cls(advice=line)
        return cls(line.removesuffix(command).removesuffix(": "), command)


@dataclass(frozen=True)
class Finding:
    """Something wrong in the tenant. It changes the tenant's health, never its phase."""

    severity: Severity
    reason: str  # One of `Reason`, or a word of your own component's.
    object: str
    message: str
    fix: Fix | str
    # A message that names another tenant says which, and how to put it without the name.
    other: str = ""
    redacted: str = ""


@dataclass(frozen=True)
class Unchecked:
    """Something that bears on the tenant, and that nsdash could not look at. It does not change its health."""

    what: str
    message: str
    fix: Fix | str = ""


@dataclass(frozen=True)
class Result:
    """What a judge, or a component that is attached, has to say of one namespace."""

    findings: Sequence[Finding] = ()
    message: str = ""
    details: dict[str, Any] | None = None
    recheck_in: float | None = None  # Seconds, for a verdict that time alone can change.
    unchecked: Sequence[Unchecked] = ()
    broken: int = 0  # How many of the things that it judges do not work, whichever component has the finding.
    ignored: Sequence[Finding] = ()  # nsdash moves findings here, if the tenant's annotations say so.
    idle: bool = False  # It has nothing to do in this tenant. Pages and `status` give all such components one line.


def soonest(waits: Iterable[float | None]) -> float | None:
    return min((wait for wait in waits if wait is not None), default=None)
