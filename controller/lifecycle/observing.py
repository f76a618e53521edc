"""The life of a tenant that `--observe` took in. Each function changes the record and returns its history events.

Under `--observe`, every namespace that Fission serves or that has the label gets a record, and is judged like any
tenant. nsdash has made nothing there, so there is nothing to offboard: when the reason for the record ends, it goes
straight to `removed`, past the gate. Without the flag, a labelled one is onboarded like a new namespace.

A tenant that nsdash managed before the flag was set is not one of these. It keeps its phase, holds and grace period.
"""

from datetime import datetime

from controller.config import Config
from controller.kube.objects import KubeNamespace
from controller.lifecycle import phases, queue
from controller.models import Namespace, Phase, Priority
from controller.models.history import NewEvent
from controller.models.states import OBSERVED_SERVED, OBSERVED_WANTED


def start(record: Namespace, now: datetime, *, is_wanted: bool) -> NewEvent:
    """`removed_by` is kept, so that an earlier offboarding can still finish once nsdash may write."""
    queue.request(record, now, Priority.NEW)
    record.wanted_by = OBSERVED_WANTED if is_wanted else OBSERVED_SERVED
    why = "The namespace is labelled or listed" if is_wanted else "Fission serves the namespace"
    return phases.enter(record, Phase.PENDING, now, f"{why}, and nsdash only observes it.")


def follow_namespace(
    record: Namespace, namespace: KubeNamespace | None, config: Config, now: datetime, *, is_served: bool
) -> list[NewEvent]:
    """Bring a record that is only observed, or is `removed`, in line with the namespace that now has its name."""
    if namespace is None or namespace.uid != record.uid:
        record.gone = True
        return _stop(record, now, "The namespace was deleted.")
    if namespace.deleting:
        return phases.follow_namespace(record, namespace, (), config, now)

    wanted_by = config.wanted_by(record.name, namespace.labels)
    if not config.observe:
        if wanted_by:
            return [phases.start_onboarding(record, wanted_by, now)]
        return _stop(record, now, "nsdash no longer runs with --observe, and the namespace has no label.")
    if not (wanted_by or is_served):
        return _stop(record, now, "Fission does not serve the namespace, and it has no label.")
    if record.phase == Phase.REMOVED:
        return [start(record, now, is_wanted=bool(wanted_by))]
    record.wanted_by = OBSERVED_WANTED if wanted_by else OBSERVED_SERVED
    return []


def _stop(record: Namespace, now: datetime, why: str) -> list[NewEvent]:
    if record.phase == Phase.REMOVED:
        return []
    phases.close(record)
    if record.removed_by:  # It is again a tenant that was offboarded, whose removal may have objects left to delete.
        record.wanted_by = ""
    return [phases.enter(record, Phase.REMOVED, now, f"{why} It was only observed, so nothing is deleted.")]
