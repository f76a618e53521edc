"""Words the history of a round."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any

from controller.basics.text import some
from controller.contract.writes import Action, Write
from controller.dispatch.jobs import AttemptResult
from controller.models import ComponentStatus, Namespace, Phase, State
from controller.models.history import EventReason, NewEvent

MOST_CAUSES = 3


def of_writes(record: Namespace, outcomes: Mapping[str, AttemptResult], now: datetime) -> list[NewEvent]:
    """One entry for all that was created, one for all that was repaired, and so on."""
    texts: defaultdict[EventReason, list[str]] = defaultdict(list)
    objects: defaultdict[EventReason, list[dict[str, Any]]] = defaultdict(list)
    for component, outcome in outcomes.items():
        for write in sorted(outcome.made, key=lambda each: each.address):
            happened, text = _what_happened(write), write.describe(record.name)
            texts[happened].append(f"{text} (it was missing)" if write.repair and not write.detail else text)
            objects[happened].append(
                {
                    "component": component,
                    "action": write.action,
                    "object": write.address.title,
                    "namespace": write.address.namespace,
                    "detail": write.detail,
                }
            )
    return [NewEvent(record.uid, now, each, f"{', '.join(texts[each])}.", {"objects": objects[each]}) for each in texts]


def _what_happened(write: Write) -> EventReason:
    if write.action == Action.DELETE:
        return EventReason.DELETED
    if write.repair:
        return EventReason.REPAIRED
    return EventReason.CREATED if write.action == Action.CREATE else EventReason.UPDATED


def of_component(status: ComponentStatus, outcome: AttemptResult, now: datetime) -> list[NewEvent]:
    """A failure is recorded when it starts or its reason changes, not on each retry."""
    uid, name = status.namespace_id, status.component
    had_failed = status.state == State.FAILED
    if outcome.state == State.FAILED and not (had_failed and status.reason == outcome.reason):
        message = f"{name} failed with {outcome.reason}: {outcome.message}"
        return [
            NewEvent(uid, now, EventReason.COMPONENT_FAILED, message, {"component": name, "reason": outcome.reason})
        ]
    if had_failed and outcome.state in (State.READY, State.REMOVED):
        return [NewEvent(uid, now, EventReason.COMPONENT_RECOVERED, f"{name} recovered.", {"component": name})]
    return []


def of_health(record: Namespace, before: str, outcomes: Mapping[str, AttemptResult], now: datetime) -> NewEvent:
    causes = [each for outcome in outcomes.values() for each in outcome.findings if each.severity == record.health]
    message = f"Health is {record.health}"
    if causes:
        message += ": " + some((f"{each.reason} on {each.object}" for each in causes), MOST_CAUSES)
    named = [{"reason": each.reason, "object": each.object} for each in causes[:MOST_CAUSES]]
    data = {"from": before, "to": record.health, "causes": named}
    return NewEvent(record.uid, now, EventReason.HEALTH_CHANGED, f"{message}.", data)


def why(phase: Phase, statuses: Collection[ComponentStatus]) -> str:
    if phase == Phase.FAILED:
        return f"Could not attach {some(each.component for each in statuses if each.state == State.FAILED)}."
    return "Every component is attached." if phase == Phase.ACTIVE else "Some components are not attached yet."
