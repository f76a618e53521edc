"""How a record moves between phases. Each function changes the record and returns its history events."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any

from controller.basics.text import short_list
from controller.config import LISTED, Config, Strategy
from controller.findings import HoldReason
from controller.fission.install import Served
from controller.kube.objects import KubeNamespace
from controller.lifecycle import holds, queue
from controller.models import Health, Namespace, Phase, Priority, State
from controller.models.history import EventReason, NewEvent
from controller.models.states import WANTED


def enter(
    record: Namespace, phase: Phase, now: datetime, message: str, reason: EventReason | None = None, **data: Any
) -> NewEvent:
    if record.phase != phase:
        data["from"] = record.phase
    if not (record.phase in WANTED and phase in WANTED):  # A tenant that stays has holds of another sort.
        record.holds = None
    record.phase, record.phase_since = phase, now
    if phase != Phase.LEAVING:
        record.remove_at, record.released = None, False
    if phase in (Phase.PENDING, Phase.TERMINATING, Phase.REMOVED):
        record.health = Health.UNKNOWN
    return NewEvent(record.uid, now, reason or EventReason(phase.capitalize()), message, data, phase=phase)


def attached_phase(states: Collection[str], *, was_active: bool) -> Phase:
    """Return the phase of a wanted namespace whose components are in these states."""
    if State.FAILED in states:
        return Phase.FAILED
    all_ready = bool(states) and all(state == State.READY for state in states)
    return Phase.ACTIVE if all_ready or was_active else Phase.PENDING


def new_record(namespace: KubeNamespace, owner: str, now: datetime) -> Namespace:
    return Namespace(uid=namespace.uid, name=namespace.name, first_seen=now, owner=owner, generation=0)


def start_onboarding(record: Namespace, wanted_by: str, now: datetime) -> NewEvent:
    queue.request(record, now, Priority.NEW)
    record.wanted_by, record.removed_by = wanted_by, ""
    if wanted_by == LISTED:
        message = "The namespace is listed in the settings."
    else:
        message = f"The namespace matches {wanted_by}."
    return enter(record, Phase.PENDING, now, message)


def follow_owner(record: Namespace, owner: str, now: datetime) -> list[NewEvent]:
    """Update the record's owner. A change goes into the history, since the owner's team may see the namespace."""
    before, record.owner = record.owner, owner
    if owner == before:
        return []
    message = f"The namespace's owner is {owner or 'nobody'}, and was {before or 'nobody'}."
    return [NewEvent(record.uid, now, EventReason.OWNER_CHANGED, message, {"from": before, "to": owner})]


def follow_namespace(
    record: Namespace, namespace: KubeNamespace | None, states: Collection[str], config: Config, now: datetime
) -> list[NewEvent]:
    """Bring a record in line with the namespace that now has its name, if any."""
    if namespace is None or namespace.uid != record.uid:
        record.gone = True
        if record.phase != Phase.REMOVED:
            queue.request(record, now)
        return _terminate(record, now, "The namespace was deleted.")
    if namespace.deleting:
        return _terminate(record, now, "Kubernetes is deleting the namespace.")

    wanted_by = config.wanted_by(record.name, namespace.labels)
    if not wanted_by:
        return _leave(record, config, now) if record.phase in WANTED else []
    record.wanted_by = wanted_by
    if record.phase in WANTED:
        return []
    if record.phase == Phase.LEAVING:
        queue.request(record, now)
        phase = attached_phase(states, was_active=False)
        message = "The namespace is wanted again, and nothing was deleted."
        return [enter(record, phase, now, message, EventReason.REMOVAL_CANCELLED)]
    return [start_onboarding(record, wanted_by, now)]


def start_removal(record: Namespace, now: datetime, message: str) -> NewEvent:
    queue.request(record, now)
    return enter(record, Phase.TERMINATING if record.gone else Phase.REMOVING, now, message)


def stop_removal(record: Namespace, now: datetime, message: str) -> NewEvent:
    """Move the record from `removing` back to `leaving`, so that the tenant can be held."""
    queue.request(record, now)
    record.remove_at = now
    return enter(record, Phase.LEAVING, now, message)


def finish_removal(record: Namespace, strategy: Strategy, now: datetime, left_for_pods: Sequence[str] = ()) -> NewEvent:
    record.removed_by = strategy
    close(record)
    left = strategy == Strategy.TRACK_ONLY
    message = "nsdash's objects were left in the cluster." if left else "Every component detached."
    if left_for_pods:
        message += (
            f" Pods may still run there, so these stay until the last has ended: {short_list(left_for_pods, 20)}."
        )
    return enter(record, Phase.REMOVED, now, message, strategy=strategy)


def close(record: Namespace) -> None:
    """Clear what a `removed` record no longer has: a pause, a place in the queue, and whether Fission serves it."""
    record.served = Served.UNKNOWN
    record.paused, record.paused_by, record.pause_reason, record.paused_until = False, "", "", None
    queue.close(record)


def _terminate(record: Namespace, now: datetime, message: str) -> list[NewEvent]:
    if record.phase in (Phase.TERMINATING, Phase.REMOVED):
        return []
    queue.request(record, now)
    return [enter(record, Phase.TERMINATING, now, message)]


def _leave(record: Namespace, config: Config, now: datetime) -> list[NewEvent]:
    queue.request(record, now)
    record.remove_at = now + timedelta(seconds=config.removal_grace)
    cause = _changed_setting(record, config)
    if not cause:
        message = f"The label is gone. Removal starts in {config.removal_grace:g} s unless it returns."
        return [enter(record, Phase.LEAVING, now, message)]
    leaving = enter(record, Phase.LEAVING, now, cause)
    return [leaving, *holds.add_manual_hold(record, holds.Hold(HoldReason.SETTING_CHANGED, cause), now)]


def _changed_setting(record: Namespace, config: Config) -> str:
    """Say which changed setting made the namespace leave, or return "" if it really lost its label."""
    if record.wanted_by == LISTED:
        return "The namespace is no longer in FISSION_DEFAULT_NAMESPACE or FISSION_RESOURCE_NAMESPACES."
    if record.wanted_by != str(config.selector):
        return f"NSDASH_SELECTOR changed from {record.wanted_by} to {config.selector}."
    if config.is_protected(record.name):
        return "NSDASH_FISSION_NAMESPACE now names this namespace."
    return ""
