"""Words the history of a round. It never names another tenant, so anyone who sees one may read it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime

from controller.dispatch.jobs import Job, Outcome
from controller.models import ComponentStatus, Event, Namespace, Phase, State
from controller.text import some


def of_changes(job: Job, outcomes: Mapping[str, Outcome], now: datetime) -> list[Event]:
    lines = defaultdict(list)
    for name, outcome in outcomes.items():
        for change in sorted(outcome.made, key=lambda change: change.key[1:]):
            text = change.describe(job.record.name)
            if change.action == "delete":
                lines["Deleted"].append(text)
            elif change.action != "create":
                lines["Repaired"].append(text)
            elif job.state(name) == State.READY:
                lines["Repaired"].append(f"{text} (it was missing)")
            else:
                lines["Created"].append(text)
    return [Event.new(job.record.uid, now, reason, f"{', '.join(texts)}.") for reason, texts in lines.items()]


def of_component(status: ComponentStatus, outcome: Outcome, now: datetime) -> list[Event]:
    """A failure is recorded when it starts or its reason changes, not on each retry."""
    if outcome.state == State.FAILED and (status.state, status.reason) != (State.FAILED, outcome.reason):
        message = f"{status.component} failed with {outcome.reason}: {outcome.message}"
        return [Event.new(status.namespace_id, now, "ComponentFailed", message)]
    if status.state == State.FAILED and outcome.state in (State.READY, State.REMOVED):
        return [Event.new(status.namespace_id, now, "ComponentRecovered", f"{status.component} recovered.")]
    return []


def of_health(record: Namespace, outcomes: Mapping[str, Outcome], now: datetime) -> Event:
    causes = [f"{f.reason} on {f.object}" for o in outcomes.values() for f in o.findings if f.severity == record.health]
    return Event.new(
        record.uid,
        now,
        "HealthChanged",
        f"Health is {record.health}{': ' if causes else ''}{some(causes, 3)}.",
    )


def why(phase: Phase, statuses: Iterable[ComponentStatus]) -> str:
    if phase == Phase.FAILED:
        return f"Could not attach {some(s.component for s in statuses if s.state == State.FAILED)}."
    return "Every component is attached." if phase == Phase.ACTIVE else "Some components are not attached yet."
