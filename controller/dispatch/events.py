"""Builds the history events that describe a round."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any

from controller.basics.text import short_list
from controller.contract.writes import Action, Write
from controller.dispatch.jobs import AttemptResult
from controller.models import ComponentStatus, Namespace, Phase, State
from controller.models.history import EventReason, NewEvent

MOST_CAUSES = 3


def for_writes(record: Namespace, results: Mapping[str, AttemptResult], now: datetime) -> list[NewEvent]:
    """Return one event for all the objects that were created, one for all that were repaired, and so on."""
    texts: defaultdict[EventReason, list[str]] = defaultdict(list)
    objects: defaultdict[EventReason, list[dict[str, Any]]] = defaultdict(list)
    for component, result in results.items():
        for write in sorted(result.made, key=lambda each: each.address):
            reason, text = _reason_for(write), write.describe(record.name)
            texts[reason].append(f"{text} (it was missing)" if write.repair and not write.detail else text)
            objects[reason].append(
                {
                    "component": component,
                    "action": write.action,
                    "object": write.address.title,
                    "namespace": write.address.namespace,
                    "detail": write.detail,
                }
            )
    return [NewEvent(record.uid, now, each, f"{', '.join(texts[each])}.", {"objects": objects[each]}) for each in texts]


def _reason_for(write: Write) -> EventReason:
    if write.action == Action.DELETE:
        return EventReason.DELETED
    if write.repair:
        return EventReason.REPAIRED
    return EventReason.CREATED if write.action == Action.CREATE else EventReason.UPDATED


def for_component(status: ComponentStatus, result: AttemptResult, now: datetime) -> list[NewEvent]:
    """A failure is recorded when it starts or its reason changes, not on each retry."""
    uid, name = status.namespace_id, status.component
    had_failed = status.state == State.FAILED
    if result.state == State.FAILED and not (had_failed and status.reason == result.reason):
        message = f"{name} failed with {result.reason}: {result.message}"
        return [NewEvent(uid, now, EventReason.COMPONENT_FAILED, message, {"component": name, "reason": result.reason})]
    if had_failed and result.state in (State.READY, State.REMOVED):
        return [NewEvent(uid, now, EventReason.COMPONENT_RECOVERED, f"{name} recovered.", {"component": name})]
    return []


def for_health_change(record: Namespace, before: str, results: Mapping[str, AttemptResult], now: datetime) -> NewEvent:
    causes = [each for result in results.values() for each in result.findings if each.severity == record.health]
    message = f"Health is {record.health}"
    if causes:
        message += ": " + short_list((f"{each.reason} on {each.object}" for each in causes), MOST_CAUSES)
    named = [{"reason": each.reason, "object": each.object} for each in causes[:MOST_CAUSES]]
    data = {"from": before, "to": record.health, "causes": named}
    return NewEvent(record.uid, now, EventReason.HEALTH_CHANGED, f"{message}.", data)


def phase_message(phase: Phase, statuses: Collection[ComponentStatus]) -> str:
    if phase == Phase.FAILED:
        return f"Could not attach {short_list(each.component for each in statuses if each.state == State.FAILED)}."
    return "Every component is attached." if phase == Phase.ACTIVE else "Some components are not attached yet."
