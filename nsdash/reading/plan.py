"""The changes that nsdash would make in the cluster, and what each waits for."""

from django.conf import settings
from django.db.models import QuerySet

from controller.lifecycle import holds
from controller.lifecycle.plan import GRACE_PERIOD, Step, plan
from controller.models import Namespace, Phase
from nsdash.reading.scope import ScopedQueries
from nsdash.schemas.namespaces import Change


def rows(queries: ScopedQueries, records: QuerySet[Namespace]) -> list[Change]:
    return [row(queries, step) for step in plan(records, queries.cluster, settings.CONTROLLER, queries.now)]


def row(queries: ScopedQueries, step: Step) -> Change:
    return Change(
        namespace=step.record.name,
        component=step.component,
        action=step.write.action,
        object=step.write.address.title,
        object_namespace=step.write.address.namespace,
        detail=step.write.detail,
        blocked_by=_blocked_by(queries, step),
    )


def _blocked_by(queries: ScopedQueries, step: Step) -> str:
    record = step.record
    if queries.cluster.observe:
        return "observe"
    if record.paused or queries.cluster.paused:
        return "pause"
    if record.phase != Phase.LEAVING:
        return step.waits_for
    if held := holds.of(record):
        return held[0].reason
    return GRACE_PERIOD if record.remove_at and record.remove_at > queries.now else ""
