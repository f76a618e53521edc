"""How a record moves between phases. Each function changes the record and returns its history."""

from collections.abc import Collection
from datetime import datetime, timedelta

from controller.config import LISTED, Config
from controller.kube.projection import Projection
from controller.models import Event, Health, Hold, Namespace, Phase, Priority, State
from controller.models.states import WANTED

ALSO_SERVED = " It is also StillServed, so a release would break running functions: "


def make_due(record: Namespace, now: datetime, priority: Priority = Priority.CHANGE) -> None:
    record.generation += 1
    record.dirty, record.due_at, record.priority = True, now, min(record.priority, priority)


def enter(record: Namespace, phase: Phase, now: datetime, message: str, reason: str = "") -> Event:
    record.phase, record.phase_since = phase, now
    if phase != Phase.LEAVING:
        record.remove_at, record.hold, record.hold_message, record.released = None, "", "", False
    if phase in (Phase.PENDING, Phase.TERMINATING, Phase.REMOVED):
        record.health = Health.UNKNOWN
    return Event.new(record.uid, now, reason or phase.capitalize(), message, phase=phase)


def attached_phase(states: Collection[str], before: str) -> Phase:
    """The phase of a wanted namespace whose components are in these states."""
    if State.FAILED in states:
        return Phase.FAILED
    all_ready = bool(states) and all(state == State.READY for state in states)
    return Phase.ACTIVE if all_ready or before == Phase.ACTIVE else Phase.PENDING


def onboard(seen: Projection, wanted_by: str, now: datetime) -> tuple[Namespace, Event]:
    record = Namespace(uid=seen["uid"], name=seen["name"], first_seen=now, wanted_by=wanted_by, generation=0)
    make_due(record, now, Priority.NEW)
    return record, enter(record, Phase.PENDING, now, _why_wanted(wanted_by))


def observe(
    record: Namespace, seen: Projection | None, states: Collection[str], config: Config, now: datetime
) -> list[Event]:
    """Bring a record in line with the namespace that now has its name, if any."""
    if seen is None or seen["uid"] != record.uid:
        record.gone = True
        if record.phase != Phase.REMOVED:
            make_due(record, now)
        return _terminate(record, now, "The namespace was deleted.")
    if seen.get("deleting"):
        return _terminate(record, now, "Kubernetes is deleting the namespace.")
    if wanted_by := config.wanted_by(record.name, seen["labels"]):
        record.wanted_by = wanted_by
        if record.phase in WANTED:
            return []
        if record.phase == Phase.LEAVING:
            make_due(record, now)
            message = "It is managed again, and nothing was deleted."
            return [enter(record, attached_phase(states, ""), now, message, "RemovalCancelled")]
        make_due(record, now, Priority.NEW)
        record.removed_by = ""
        return [enter(record, Phase.PENDING, now, _why_wanted(wanted_by))]
    return _leave(record, config, now) if record.phase in WANTED else []


def hold(record: Namespace, reason: Hold, message: str, now: datetime) -> list[Event]:
    """Hold a removal. A hold that needs a person is never replaced by one that ends by itself."""
    if record.released or record.hold not in ("", Hold.STILL_SERVED):
        return []
    if (record.hold, record.hold_message) == (reason, message):
        return []
    if record.hold == Hold.STILL_SERVED != reason:
        message += ALSO_SERVED + record.hold_message
    record.hold, record.hold_message = reason, message
    return [Event.new(record.uid, now, "Held", f"{reason}: {message}")]


def hold_while_served(record: Namespace, why: str, now: datetime) -> list[Event]:
    if record.hold not in ("", Hold.STILL_SERVED):
        # Whoever releases this hold overrides that one too, and so must be told of it.
        cause, _, before = record.hold_message.partition(ALSO_SERVED)
        record.hold_message = f"{cause}{ALSO_SERVED}{why}" if why else cause
        return [] if why == before else [Event.new(record.uid, now, "Held", f"{record.hold}: {record.hold_message}")]
    if why:
        return hold(record, Hold.STILL_SERVED, why, now)
    if record.hold != Hold.STILL_SERVED:
        return []
    record.hold = record.hold_message = ""
    return [Event.new(record.uid, now, "HoldEnded", "Fission no longer needs its accounts.")]


def start_removal(record: Namespace, now: datetime, message: str) -> Event:
    make_due(record, now)
    return enter(record, Phase.TERMINATING if record.gone else Phase.REMOVING, now, message)


def finish_removal(record: Namespace, strategy: str, now: datetime, message: str) -> Event:
    record.removed_by, record.served = strategy, "unknown"
    record.observed_generation = record.judged_generation = record.generation
    record.due_at, record.dirty, record.priority = None, False, Priority.SWEEP
    record.paused, record.paused_by, record.pause_reason, record.paused_until = False, "", "", None
    return enter(record, Phase.REMOVED, now, message)


def _terminate(record: Namespace, now: datetime, message: str) -> list[Event]:
    if record.phase in (Phase.TERMINATING, Phase.REMOVED):
        return []
    make_due(record, now)
    return [enter(record, Phase.TERMINATING, now, message)]


def _leave(record: Namespace, config: Config, now: datetime) -> list[Event]:
    make_due(record, now)
    record.remove_at = now + timedelta(seconds=config.removal_grace)
    cause = ""
    if record.wanted_by == LISTED:
        cause = "It is no longer in FISSION_DEFAULT_NAMESPACE or FISSION_RESOURCE_NAMESPACES."
    elif record.wanted_by != str(config.selector):
        cause = f"NSDASH_SELECTOR changed from {record.wanted_by} to {config.selector}."
    elif config.is_protected(record.name):
        cause = "NSDASH_FISSION_NAMESPACE now names it."
    message = cause or f"The label is gone. Removal starts in {config.removal_grace:g} s unless it returns."
    events = [enter(record, Phase.LEAVING, now, message)]
    return events + hold(record, Hold.SETTING_CHANGED, cause, now) if cause else events


def _why_wanted(wanted_by: str) -> str:
    return "It is listed in the settings." if wanted_by == LISTED else f"It matches {wanted_by}."
