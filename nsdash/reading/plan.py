from django.conf import settings
from django.db.models import QuerySet

from controller.contract.writes import Action, Write
from controller.findings import HoldReason
from controller.lifecycle import holds
from controller.lifecycle.plan import Step, plan
from controller.models import Namespace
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
        "blocked_by": _blocked_by(lens, step.record, step.write),
    }


def _blocked_by(lens: Lens, record: Namespace, write: Write) -> str:
    if lens.cluster.observe:
        return "observe"
    if record.paused or lens.cluster.paused:
        return "pause"
    held = {title for title, _ in record.held_objects.values()} if holds.has_held_objects(record) else set()
    if write.action == Action.DELETE and write.address.title in held:
        return HoldReason.PROFILE_REMOVAL
    if record.hold:
        return record.hold
    return "grace period" if record.remove_at and record.remove_at > lens.now else ""
