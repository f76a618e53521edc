"""Reads from the database what is wrong now."""

from collections.abc import Iterator
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from django.db.models import Min

from controller.fission.control_plane import ControlPlane
from controller.lifecycle import holds
from controller.models import Namespace, StoredFinding


class CauseType(StrEnum):
    FINDING = "finding"
    OUTAGE = "outage"
    HOLD = "hold"
    STALE = "stale"


class Cause(NamedTuple):
    """What one message is about."""

    type: str  # One of `CauseType`.
    severity: str
    name: str  # A reason, or one of Fission's services.

    def __str__(self) -> str:
        return " ".join(self)

    @classmethod
    def parse(cls, stored: str) -> "Cause":
        return cls(*stored.split(" ", 2))


class Problem(NamedTuple):
    cause: Cause
    uid: str | None = None  # The tenant's UID. An outage is one problem, however many tenants it hits.


STALE = Problem(Cause(CauseType.STALE, "error", "Stale"))


def of_findings(severities: tuple[str, ...]) -> dict[Problem, datetime]:
    """One problem for each tenant, severity and reason, so a further object with the same fault is not announced."""
    rows = StoredFinding.objects.filter(severity__in=severities).values_list("namespace", "severity", "reason")
    return {
        Problem(Cause(CauseType.FINDING, severity, reason), uid): since
        for uid, severity, reason, since in rows.annotate(Min("since")).order_by()
    }


def of_outages(plane: ControlPlane) -> dict[Problem, datetime]:
    return {Problem(Cause(CauseType.OUTAGE, "error", name)): plane.down_since(name) for name in plane.down}


def of_holds() -> Iterator[Problem]:
    for record in Namespace.objects.filter(holds.ANY).only("holds"):
        yield from (Problem(Cause(CauseType.HOLD, "warning", hold.reason), record.uid) for hold in holds.of(record))
