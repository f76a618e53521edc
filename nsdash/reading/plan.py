from django.conf import settings
from django.db.models import QuerySet

from controller.lifecycle.plan import plan
from controller.models import Namespace
from nsdash.reading.lens import Lens, Row


def rows(lens: Lens, records: QuerySet[Namespace]) -> list[Row]:
    return [
        {
            "namespace": record.name,
            "action": change.action,
            "object": change.object,
            "object_namespace": change.key[0] if change.key[1] != "FissionTenant" else "",
            "detail": change.detail,
            "blocked_by": _blocked_by(lens, record),
        }
        for record, change in plan(records, lens.cluster, settings.CONTROLLER, lens.now)
    ]


def _blocked_by(lens: Lens, record: Namespace) -> str:
    if lens.cluster.observe:
        return "observe"
    if record.paused or lens.cluster.paused:
        return "pause"
    return record.hold or ("grace period" if record.remove_at and record.remove_at > lens.now else "")
