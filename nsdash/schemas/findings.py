"""Findings and fixes as every page, API answer and command shows them.

`nsdash scan` and `nsdash check --offline` use this module too, so it must not import Django.
"""

from typing import TypedDict

from pydantic import BaseModel

from controller import findings
from controller.findings import Finding, Fix
from nsdash.schemas.common import Time, described
from nsdash.schemas.history import Event


class WithFix(BaseModel):
    fix: str = described("The advice and the command, on one line.")
    advice: str = described("What to do, in words. Empty if the command says it all.")
    command: str = described("A command that can be run as it stands. Empty if there is none.")


class FixFields(TypedDict):
    fix: str
    advice: str
    command: str


def fix_fields(given: Fix | str) -> FixFields:
    """The keyword arguments that fill the fields of `WithFix`."""
    fix = Fix.of(given)
    return {"fix": str(fix), "advice": fix.advice, "command": fix.command}


class Unchecked(WithFix):
    what: str = described("What nsdash could not look at, such as a kind of object.")
    message: str = described("Why nsdash could not look, and what that may hide.")

    @staticmethod
    def of(unchecked: findings.Unchecked) -> "Unchecked":
        return Unchecked(what=unchecked.what, message=unchecked.message, **fix_fields(unchecked.fix))


class ShownFinding(WithFix):
    severity: str = described("error or warning.")
    reason: str = described("One word for the cause, such as PackageBuildFailed.")
    object: str = described("The object at fault, such as HTTPTrigger/hello.")
    message: str = described("What is wrong, for people. Further lines may hold a log.")

    @staticmethod
    def of(finding: Finding, *, redact: bool = False) -> "ShownFinding":
        """With `redact`, the message leaves out the other tenant that it names.

        A server calls this through `ScopedQueries.show_finding`, which knows whether to redact.
        """
        return ShownFinding(
            severity=finding.severity,
            reason=finding.reason,
            object=finding.object,
            message=finding.redacted if redact else finding.message,
            **fix_fields(finding.fix),
        )


class TenantFinding(ShownFinding):
    component: str = described("The component that found it, or `fission` for an outage of Fission's own services.")
    since: Time = described("When nsdash first saw it.")
    changes: list[Event] = described(
        "Up to five changes from the 20 minutes before: first to its object and what that uses, then to others."
    )
