"""Reads from the database what is wrong now, and whom it concerns."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from django.db.models import Min

from controller.database.db import chunks
from controller.findings import Reason
from controller.fission.control_plane import ControlPlane
from controller.fission.services import ServiceName
from controller.lifecycle import holds
from controller.models import Namespace, StoredFinding
from controller.models.notifications import EVERYONE
from controller.models.records import depending_on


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

    @property
    def reason(self) -> str:
        """As a silence names it."""
        return Reason.FISSION_UNAVAILABLE if self.type == CauseType.OUTAGE else self.name

    @classmethod
    def parse(cls, stored: str) -> "Cause":
        return cls(*stored.split(" ", 2))


class Problem(NamedTuple):
    cause: Cause
    uid: str | None = None  # The tenant's UID. An outage is one problem, however many tenants it hits.
    object: str = ""  # That of a finding. Each object is a problem of its own, so an old one hides no new one.


Starts = dict[Problem, datetime]

STALE = Problem(Cause(CauseType.STALE, "error", "Stale"))


def of_findings(severities: tuple[str, ...]) -> Starts:
    rows = StoredFinding.objects.filter(severity__in=severities).values_list(
        "namespace", "severity", "reason", "object"
    )
    return {
        Problem(Cause(CauseType.FINDING, severity, reason), uid, title): since
        for uid, severity, reason, title, since in rows.annotate(Min("since")).order_by()
    }


def of_outages(plane: ControlPlane) -> Starts:
    return {Problem(Cause(CauseType.OUTAGE, "error", name)): plane.down_since(name) for name in plane.down}


def of_holds() -> Iterator[Problem]:
    for record in Namespace.objects.filter(holds.ANY).only("holds"):
        yield from (Problem(Cause(CauseType.HOLD, "warning", hold.reason), record.uid) for hold in holds.of(record))


def by_audience(present: Starts, audiences: Collection[str]) -> dict[str, Starts]:
    """What each audience should know. An owner hears of its tenants' problems, and of the outages that hit them."""
    known: dict[str, Starts] = {audience: dict(present) if audience == EVERYONE else {} for audience in audiences}
    if not present or set(audiences) == {EVERYONE}:
        return known
    owned = Namespace.objects.exclude(owner="")
    owner_of = {
        uid: owner.lower()
        for uids in chunks({problem.uid for problem in present if problem.uid})
        for uid, owner in owned.filter(uid__in=uids).values_list("uid", "owner")
    }
    for problem, since in present.items():
        owners = {owner_of[problem.uid]} if problem.uid in owner_of else set()
        if problem.cause.type == CauseType.OUTAGE:
            hit = owned.filter(depending_on([ServiceName(problem.cause.name)]))
            owners = {owner.lower() for owner in hit.values_list("owner", flat=True).distinct()}
        for owner in owners & known.keys():
            known[owner][problem] = since
    return known


def by_cause(starts: Mapping[Problem, datetime]) -> list[Starts]:
    groups: defaultdict[Cause, Starts] = defaultdict(dict)
    for problem, start in starts.items():
        groups[problem.cause][problem] = start
    return [groups[cause] for cause in sorted(groups)]
