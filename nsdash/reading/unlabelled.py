"""A namespace with no label, that has objects of Fission or a former tenant's name.

Nothing is stored of it, so it is judged on request.
"""

from dataclasses import dataclass

from controller.components.judging import judge_tenant
from controller.findings import NoticeReason, health_of
from controller.fission.install import Served
from controller.fission.judges import dependencies
from controller.models import Health, Namespace, Notice, Phase
from nsdash.reading.scope import ScopedQueries
from nsdash.schemas.findings import ShownFinding, Unchecked

MAX_FINDINGS = 500
MAX_NAMESAKES = 20


@dataclass(frozen=True)
class UnlabelledNamespace:
    name: str
    health: str
    served: str
    findings: list[ShownFinding]
    ignored: list[ShownFinding]
    unchecked: list[Unchecked]
    namesakes: list[Namespace]  # The deleted tenants that had its name, newest first.


def find(queries: ScopedQueries, name: str, uid: str = "") -> Namespace | UnlabelledNamespace | None:
    """What the page of this name is about. A namespace that exists comes before a deleted one, unless `uid` says."""
    if uid:
        return queries.namespaces.filter(name=name, uid=uid).first()
    record = queries.newest(name)
    if record and queries.is_superseded(record):
        return _judged(queries, name)
    was_only_observed = record and record.phase == Phase.REMOVED and not record.was_ever_managed
    if record is None or was_only_observed:
        return detail(queries, name) or record
    return record


def detail(queries: ScopedQueries, name: str) -> UnlabelledNamespace | None:
    """None unless the namespace has objects of Fission and no label."""
    has_notice = Notice.objects.filter(namespace=name, reason=NoticeReason.NOT_LABELLED).exists()
    return _judged(queries, name) if has_notice else None


def _judged(queries: ScopedQueries, name: str) -> UnlabelledNamespace | None:
    view = queries.view_of(name)
    if view is None:
        return None
    judgement = judge_tenant(view)
    findings = queries.control_plane.outages(dependencies.of_tenant(view))
    findings += [finding for _, finding in judgement.findings[:MAX_FINDINGS]]
    return UnlabelledNamespace(
        name=name,
        health=Health.UNKNOWN if queries.is_stale else health_of(each.severity for each in findings),
        served=Served.UNKNOWN if queries.is_stale else view.served,
        findings=[queries.show_finding(each) for each in findings],
        ignored=[queries.show_finding(each) for each in judgement.ignored[:MAX_FINDINGS]],
        unchecked=[Unchecked.of(each) for each in judgement.unchecked],
        namesakes=list(queries.namespaces.filter(name=name, gone=True).order_by("-first_seen")[:MAX_NAMESAKES]),
    )
