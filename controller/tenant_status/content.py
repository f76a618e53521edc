"""Words what nsdash knows of a tenant as the status of its TenantStatus, and a finding as a Kubernetes Event.

Equal facts give an equal status, so that comparing the two tells whether a write is needed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from controller.basics.digests import digest
from controller.basics.text import headline, pluralize, short_list, storable
from controller.fission.install import Served
from controller.kube.kinds import KubeObject
from controller.kube.paths import Manifest
from controller.tenant_status.kinds import TenantStatus

MOST_FINDINGS = 20  # The CRD has the same limit.
LONGEST_MESSAGE = 1000
READY, SERVED, HEALTHY = "Ready", "Served", "Healthy"

_NOT_READY = {
    "pending": "nsdash has not finished onboarding the namespace.",
    "failed": "nsdash could not do its job in the namespace. The findings say why.",
    "leaving": "The namespace is no longer labelled, and is about to be offboarded.",
    "removing": "The namespace is being offboarded.",
    "terminating": "Kubernetes is deleting the namespace.",
    "removed": "nsdash does not manage the namespace.",
}


class PublicFinding(NamedTuple):
    """A finding in words that anyone who may read the tenant's namespace may see."""

    severity: str
    reason: str
    object: str
    message: str
    fix: str
    since: datetime


@dataclass(frozen=True)
class Verdict:
    """What nsdash knows of one tenant. The defaults describe a namespace that nsdash does not manage."""

    phase: str = "removed"
    health: str = "unknown"
    served: str = Served.UNKNOWN
    is_current: bool = True  # Every component has answered for the newest change.
    findings: Sequence[PublicFinding] = ()
    starting: Sequence[str] = ()  # The titles of the functions and triggers that do not work yet, and may still fail.


class _Condition(NamedTuple):
    status: str
    reason: str
    message: str


def status_of(verdict: Verdict, seen: TenantStatus, now: datetime) -> Manifest:
    """The status that the object should have. `seen` is the object as it is."""
    listed = _most_important(verdict.findings)
    conditions = {READY: _ready(verdict, seen), SERVED: _served(verdict), HEALTHY: _healthy(verdict, listed, seen)}
    return {
        "observedGeneration": seen.generation,
        "phase": str(verdict.phase),
        "health": str(verdict.health),
        "conditions": [_as_standard(name, condition, seen, now) for name, condition in conditions.items()],
        "findingCount": len(verdict.findings),
        "findings": [
            each._asdict() | {"message": storable(each.message, LONGEST_MESSAGE), "since": _timestamp(each.since)}
            for each in listed
        ],
    }


def event_for(finding: PublicFinding, subject: KubeObject) -> Manifest:
    """A Warning Event on the object at fault. Its name follows from the finding, so it cannot be created twice."""
    since = _timestamp(finding.since)
    suffix = digest([subject.uid, finding.severity, finding.reason, finding.since.isoformat()], 8)
    message = headline(finding.message)
    return {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": f"nsdash.{suffix}", "namespace": subject.namespace},
        "involvedObject": {
            "apiVersion": subject.kind.api_version,
            "kind": subject.kind.api_kind,
            "namespace": subject.namespace,
            "name": subject.name,
            "uid": subject.uid,
        },
        "type": "Warning",
        "reason": finding.reason,
        "message": f"{message} Fix: {finding.fix}" if finding.fix else message,
        "source": {"component": "nsdash"},
        "reportingComponent": "nsdash",
        "firstTimestamp": since,
        "lastTimestamp": since,
        "count": 1,
    }


def _ready(verdict: Verdict, seen: TenantStatus) -> _Condition:
    """What `nsdash wait` waits for.

    Any change in a tenant is checked again, even a new pod. Ready does not turn True during such a check, but it stays
    True, or each change would cause two writes.
    """
    if verdict.phase != "active":
        return _Condition("False", verdict.phase.capitalize(), _NOT_READY[verdict.phase])
    if verdict.served == Served.NO:
        return _Condition("False", "NotServed", "The namespace is onboarded, but Fission does not serve it.")
    if not (verdict.is_current or seen.is_true(READY)):
        return _Condition("False", "Checking", "The namespace has changes still to be checked.")
    return _Condition("True", "Active", "The namespace is onboarded.")


def _served(verdict: Verdict) -> _Condition:
    if verdict.served == Served.YES:
        return _Condition("True", "Served", "Fission serves the namespace.")
    if verdict.served == Served.NO:
        return _Condition("False", "NotServed", "Fission does not serve the namespace.")
    return _Condition("Unknown", "NotKnown", "nsdash does not know whether Fission serves the namespace.")


def _healthy(verdict: Verdict, listed: Sequence[PublicFinding], seen: TenantStatus) -> _Condition:
    if verdict.health in ("error", "warning") and listed:
        worst, others = listed[0], len(verdict.findings) - 1
        more = f" There {'is' if others == 1 else 'are'} {pluralize(others, 'more finding')}." if others else ""
        return _Condition("False", worst.reason, f"{worst.object}: {headline(worst.message)}{more}")
    if verdict.health != "ok":
        return _Condition("Unknown", "NotJudged", f"The namespace is {verdict.phase}, so its health is not known.")
    if verdict.starting:
        return _Condition("Unknown", "Starting", f"Still starting: {short_list(verdict.starting)}.")
    if not (verdict.is_current or seen.is_true(HEALTHY)):
        return _Condition("Unknown", "Checking", "The namespace has changes still to be checked.")
    return _Condition("True", "NoFindings", "nsdash has found nothing wrong.")


def _as_standard(name: str, condition: _Condition, seen: TenantStatus, now: datetime) -> Manifest:
    status_before, since = seen.conditions.get(name, ("", ""))
    return {
        "type": name,
        **condition._asdict(),
        "observedGeneration": seen.generation,
        "lastTransitionTime": since if since and status_before == condition.status else _timestamp(now),
    }


def _most_important(findings: Sequence[PublicFinding]) -> list[PublicFinding]:
    """Errors first, and then the newest. The cut keeps one finding of each reason, so that it hides no cause."""
    ranked = sorted(findings, key=lambda each: (each.severity != "error", -each.since.timestamp(), each))
    first_by_reason = {(each.severity, each.reason): each for each in reversed(ranked)}
    by_worth = sorted(ranked, key=lambda each: first_by_reason[each.severity, each.reason] is not each)
    return sorted(by_worth[:MOST_FINDINGS], key=ranked.index)


def _timestamp(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
