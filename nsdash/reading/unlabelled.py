"""A namespace that has objects of Fission and no label. Nothing is stored of it, so it is judged on request."""

from dataclasses import dataclass

from controller.components.judging import judge_tenant
from controller.findings import NoticeReason, health_of
from controller.fission.install import Served
from controller.fission.judges import dependencies
from controller.models import Health, Notice
from nsdash.reading.scope import ScopedQueries
from nsdash.schemas.findings import ShownFinding, Unchecked

MAX_FINDINGS = 500


@dataclass(frozen=True)
class UnlabelledNamespace:
    name: str
    health: str
    served: str
    findings: list[ShownFinding]
    ignored: list[ShownFinding]
    unchecked: list[Unchecked]


def detail(queries: ScopedQueries, name: str) -> UnlabelledNamespace | None:
    has_notice = Notice.objects.filter(namespace=name, reason=NoticeReason.NOT_LABELLED).exists()
    view = queries.view_of(name) if has_notice else None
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
    )
