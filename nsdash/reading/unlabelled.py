"""A namespace that has objects of Fission and no label. Nothing is stored of it, so it is judged on request."""

from controller.components.judging import judge_tenant
from controller.findings import NoticeReason, health_of
from controller.fission.install import Served
from controller.fission.judges import dependencies
from controller.models import Health, Notice
from nsdash.reading.lens import Lens
from nsdash.rows import Row, unchecked_row

MOST_FINDINGS = 500


def detail(lens: Lens, name: str) -> Row | None:
    is_one = Notice.objects.filter(namespace=name, reason=NoticeReason.NOT_LABELLED).exists()
    view = lens.view_of(name) if is_one else None
    if view is None:
        return None
    judgement = judge_tenant(view)
    findings = lens.control_plane.outages(dependencies.of_tenant(view))
    findings += [finding for _, finding in judgement.findings[:MOST_FINDINGS]]
    return {
        "name": name,
        "health": Health.UNKNOWN if lens.stale else health_of(each.severity for each in findings),
        "served": Served.UNKNOWN if lens.stale else view.served,
        "findings": [lens.finding(each) for each in findings],
        "unchecked": [unchecked_row(each) for each in judgement.unchecked],
    }
