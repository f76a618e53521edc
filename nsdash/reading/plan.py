from django.conf import settings
from django.db.models import QuerySet

from controller.lifecycle import holds
from controller.lifecycle.plan import GRACE_PERIOD, Step, plan
from controller.models import Namespace, Phase
from nsdash.reading.lens import Lens
from nsdash.rows import Row


def rows(lens: Lens, records: QuerySet[Namespace]) -> list[Row]:
    return [row(lens, step) for step in plan(records, lens.cluster, settings.CONTROLLER, lens.now)]


def row(lens: Lens, step: Step) -> Row:
    return {
        "namespace": step.record.name,
        "component": step.component,
        "action": step.write.action,
        "object": step.write.address.title,
        "object_namespace": step.write.address.namespace,
        "detail": step.write.detail,
        "blocked_by": _blocked_by(lens, step),
    }


def _blocked_by(lens: Lens, step: Step) -> str:
    record = step.record
    if lens.cluster.observe:
        return "observe"
    if record.paused or lens.cluster.paused:
        return "pause"
    if record.phase != Phase.LEAVING:
        return step.waits_for
    if held := holds.of(record):
        return held[0].reason
    return GRACE_PERIOD if record.remove_at and record.remove_at > lens.now else ""
