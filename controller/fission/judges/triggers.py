"""Time, watch and message-queue triggers, and canaries: whether each would invoke its function."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum

from controller.basics.text import counted
from controller.findings import Finding, Fix, Reason, Result, Unchecked, soonest
from controller.fission.install import Served
from controller.fission.judges.readiness import FIRST_MOMENT, JUST_AFTER, Stage, readiness
from controller.fission.judges.wording import invalid, kubectl, logs_of, may_not_read
from controller.fission.names import ServiceName
from controller.fission.objects import Function, HTTPTrigger
from controller.fission.triggers import (
    CanaryConfig,
    Connector,
    EventTrigger,
    KubernetesWatchTrigger,
    MessageQueueTrigger,
    ScaledObject,
    TimeTrigger,
)
from controller.fission.view import TenantView
from controller.kube.kinds import Availability, KubeObject

EVENT_TRIGGERS: tuple[type[EventTrigger], ...] = (TimeTrigger, KubernetesWatchTrigger, MessageQueueTrigger)
CONNECTOR_STARTUP = 300
_WATCHABLE = {
    "pod": "pods",
    "service": "services",
    "replicationcontroller": "replicationcontrollers",
    "job": "jobs.batch",
}
_GO_DURATION = re.compile(r"\+?(?:[0-9.]+(?:ns|us|µs|ms|s|m|h))+")
_HELM_VALUES = {
    ServiceName.KAFKA: "kafka.enabled",
    ServiceName.KEDA: "mqt_keda.enabled",
    ServiceName.CANARY: "canaryDeployment.enabled",
}


class TriggerState(StrEnum):
    READY = "ready"
    STARTING = "starting"
    BROKEN = "broken"
    FINISHED = "finished"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class TriggerVerdict:
    """Of the trigger itself. Its function has a verdict of its own."""

    state: TriggerState
    message: str
    finding: Finding | None = None
    recheck_in: float | None = None


def service_of(trigger: EventTrigger | CanaryConfig) -> ServiceName:
    if isinstance(trigger, MessageQueueTrigger):
        return ServiceName.KEDA if trigger.keda else ServiceName.KAFKA
    if isinstance(trigger, CanaryConfig):
        return ServiceName.CANARY
    return ServiceName.TIMER if isinstance(trigger, TimeTrigger) else ServiceName.KUBEWATCHER


def all_triggers(view: TenantView) -> list[EventTrigger | CanaryConfig]:
    return [*(each for kind in EVENT_TRIGGERS for each in view.all(kind)), *view.all(CanaryConfig)]


def watched_resource(trigger: KubernetesWatchTrigger) -> str:
    """It is "" unless the trigger watches a known kind in its own namespace."""
    return _WATCHABLE.get(trigger.source.lower(), "") if trigger.watched_namespace in ("", trigger.namespace) else ""


def judge_triggers(view: TenantView, denied: Collection[str] = ()) -> Result:
    """`denied` is the resources that a review says the kubewatcher may not watch here."""
    judged = [(trigger, judge_trigger(view, trigger, denied)) for trigger in all_triggers(view)]
    if not judged:
        return Result(message="No time, watch or message-queue triggers, and no canaries.")
    doubted = [trigger.title for trigger, verdict in judged if verdict.state == TriggerState.UNKNOWN]
    unchecked = []
    if doubted:
        message = (
            f"Nothing confirms that Fission has taken up {counted(len(doubted), 'trigger')}, such as {doubted[0]}."
        )
        unchecked.append(
            Unchecked("Trigger", message, Fix("For the reason", f"nsdash explain {doubted[0].lower()} -n {view.name}"))
        )
    return Result(
        [verdict.finding for _, verdict in judged if verdict.finding],
        f"{sum(verdict.state == TriggerState.READY for _, verdict in judged)} of {len(judged)} ready.",
        {"triggers": [_row(trigger, verdict) for trigger, verdict in judged]},
        soonest(verdict.recheck_in for _, verdict in judged),
        unchecked,
    )


def judge_trigger(
    view: TenantView, trigger: EventTrigger | CanaryConfig, denied: Collection[str] = ()
) -> TriggerVerdict:
    if trigger.invalid:
        return _broken(invalid(trigger))
    if isinstance(trigger, CanaryConfig):
        return _canary(view, trigger)
    if finding := _refused(view, trigger) or _without_function(view, trigger, trigger.function):
        return _broken(finding)
    if isinstance(trigger, KubernetesWatchTrigger) and not trigger.mark and watched_resource(trigger) in denied:
        message = f"Fission's kubewatcher may not watch {watched_resource(trigger)} here, so it never fires."
        return _broken(_lacks_a_right(view, trigger, message))
    if verdict := _without_service(view, trigger):
        return verdict
    if isinstance(trigger, MessageQueueTrigger) and trigger.keda:
        return _connector(view, trigger)
    if trigger.mark:
        return TriggerVerdict(TriggerState.READY, "Fission has marked it Ready.")
    if not view.install.is_at_least(1, 24):
        return TriggerVerdict(TriggerState.UNKNOWN, "It looks right, but Fission confirms no trigger before 1.24.")
    return _after_a_moment(view, trigger, TriggerVerdict(TriggerState.UNKNOWN, "Fission has not marked it Ready."))


def _row(trigger: EventTrigger | CanaryConfig, verdict: TriggerVerdict) -> dict[str, str]:
    if isinstance(trigger, CanaryConfig):
        function, source = trigger.new_function, f"HTTPTrigger {trigger.trigger}"
    else:
        function, source = trigger.function, trigger.source
    shown = {"kind": trigger.kind.api_kind, "name": trigger.name, "function": function, "source": source}
    return shown | {"state": verdict.state, "message": verdict.message}


def _broken(finding: Finding) -> TriggerVerdict:
    return TriggerVerdict(TriggerState.BROKEN, finding.message, finding)


def _error(reason: Reason, trigger: KubeObject, message: str, advice: str) -> Finding:
    return Finding("error", reason, trigger.title, message, Fix(advice, kubectl("edit", trigger)))


def _refused(view: TenantView, trigger: EventTrigger) -> Finding | None:
    mark = trigger.mark
    if mark and not mark.holds:
        message = f"Fission has marked it {mark}."
        if mark.reason == Reason.INVALID_CRON:
            return _error(Reason.INVALID_CRON, trigger, message, "Correct spec.cron")
        if "forbidden" in mark.message:
            return _lacks_a_right(view, trigger, message)
        return _error(Reason.TRIGGER_NOT_READY, trigger, message, "Correct what Fission names")
    if isinstance(trigger, KubernetesWatchTrigger) and not mark and trigger.source.lower() not in _WATCHABLE:
        return invalid(trigger, f"spec.type is not one of {', '.join(_WATCHABLE)}")
    return None


def _lacks_a_right(view: TenantView, trigger: EventTrigger, message: str) -> Finding:
    advice = (
        f"Give Fission's {service_of(trigger)} that right here. "
        f"Listing {view.name} in the Helm value additionalFissionNamespaces, and running `helm upgrade`, does so."
    )
    return Finding("error", Reason.TRIGGER_NOT_READY, trigger.title, message, Fix(advice))


def _without_function(view: TenantView, trigger: KubeObject, name: str) -> Finding | None:
    """Fission marks such a trigger Ready all the same."""
    if view.get(Function, name):
        return None
    message = f"Its Function {name} does not exist here." if name else "It names no Function."
    advice = "Create the Function, or correct the reference"
    if isinstance(trigger, KubernetesWatchTrigger) and not view.install.is_at_least(1, 24):
        anew = f"{kubectl('get', trigger)} -o yaml | kubectl replace --force -f -"
        advice = f"This Fission ignores an edit of a watch trigger until it is made anew, with `{anew}`. {advice}"
    return _error(Reason.FUNCTION_NOT_FOUND, trigger, message, advice)


def _without_service(view: TenantView, trigger: EventTrigger | CanaryConfig) -> TriggerVerdict | None:
    """An outage is one finding of Fission's, and an unserved namespace one of the tenant's. Neither is repeated."""
    service = service_of(trigger)
    if view.served != Served.YES:
        return TriggerVerdict(TriggerState.UNKNOWN, "Fission is not known to serve this namespace.")
    if view.control_plane.lacks(service):
        how = f"Set its Helm value {_HELM_VALUES[service]}=true, and run" if service in _HELM_VALUES else "Run"
        message = f"Fission is installed without its service {service}, so nothing acts on it."
        return _broken(
            Finding("error", Reason.TRIGGER_NOT_READY, trigger.title, message, Fix(f"{how} `helm upgrade`."))
        )
    if view.control_plane.is_down(service) and not view.get(Connector, trigger.name):
        return TriggerVerdict(TriggerState.BROKEN, f"Fission's {service} is down.")
    return None


def _after_a_moment(view: TenantView, trigger: KubeObject, verdict: TriggerVerdict) -> TriggerVerdict:
    left = trigger.created + FIRST_MOMENT - view.now
    if left > 0:
        return TriggerVerdict(TriggerState.STARTING, "Fission has yet to take it up.", recheck_in=left + JUST_AFTER)
    return verdict


def _connector(view: TenantView, trigger: MessageQueueTrigger) -> TriggerVerdict:
    def unavailable(message: str, fix: Fix) -> TriggerVerdict:
        return _broken(Finding("error", Reason.CONNECTOR_UNAVAILABLE, trigger.title, message, fix))

    if unreadable := view.unreadable(Connector):
        return TriggerVerdict(TriggerState.UNKNOWN, f"{may_not_read(unreadable)}.")
    connector, scaler = view.get(Connector, trigger.name), view.get(ScaledObject, trigger.name)
    if connector is None:
        message, fix = "It has no connector Deployment, so nothing consumes its topic.", logs_of(view, ServiceName.KEDA)
        if view.kinds.get(ScaledObject.kind.name) == Availability.ABSENT:
            return unavailable(
                f"{message} KEDA's CRDs are not installed.", Fix("Install KEDA, and create the trigger again.")
            )
        return _after_a_moment(view, trigger, unavailable(message, fix))
    if scaler and scaler.mark and not scaler.mark.holds:
        fix = Fix("Check the broker's address and credentials", kubectl("describe", scaler))
        return unavailable(f"KEDA has marked its ScaledObject {scaler.mark}.", fix)
    if connector.wanted:
        state = readiness(view, trigger, [connector], [], startup=CONNECTOR_STARTUP, made_by=ServiceName.KEDA)
        if state.stage == Stage.BROKEN:
            return unavailable(f"Its connector cannot consume: {state.cause}.", state.fix)
        if state.stage == Stage.STARTING:
            return TriggerVerdict(TriggerState.STARTING, f"{state.cause}.", recheck_in=state.recheck_in)
        return TriggerVerdict(TriggerState.READY, "Its connector is running.")
    if scaler and not scaler.mark:
        return TriggerVerdict(
            TriggerState.UNKNOWN, "Its connector is scaled to zero, and KEDA has not marked its ScaledObject."
        )
    if scaler:
        return TriggerVerdict(TriggerState.READY, "KEDA starts its connector when there are messages.")
    if unreadable := view.unreadable(ScaledObject):
        return TriggerVerdict(TriggerState.UNKNOWN, f"Its connector is scaled to zero, and {may_not_read(unreadable)}.")
    return unavailable(
        "Its connector is scaled to zero, and has no ScaledObject to start it.", logs_of(view, ServiceName.KEDA)
    )


def _canary(view: TenantView, canary: CanaryConfig) -> TriggerVerdict:
    if canary.status in ("failed", "aborted"):
        ended = "failed" if canary.status == "failed" else "was aborted"
        message = f"The canary {ended}, and traffic has not moved to {canary.new_function}."
        fix = Fix("Correct that function and start another canary, or remove this one", kubectl("delete", canary))
        return TriggerVerdict(
            TriggerState.FINISHED, message, Finding("warning", Reason.CANARY_FAILED, canary.title, message, fix)
        )
    if canary.is_over:
        return TriggerVerdict(TriggerState.FINISHED, f"All traffic has moved to {canary.new_function}.")
    for name in (canary.old_function, canary.new_function):
        if finding := _without_function(view, canary, name):
            return _broken(finding)
    if why := _why_stalled(view, canary):
        return _broken(_error(Reason.TRIGGER_NOT_READY, canary, f"It cannot move on: {why}.", "Correct that"))
    moving = TriggerVerdict(
        TriggerState.READY, f"It is moving traffic from {canary.old_function} to {canary.new_function}."
    )
    return _without_service(view, canary) or moving


def _why_stalled(view: TenantView, canary: CanaryConfig) -> str:
    if canary.increment <= 0:
        return "spec.weightincrement is not above 0"
    if not _GO_DURATION.fullmatch(canary.interval) or not re.search("[1-9]", canary.interval):
        return "spec.duration is not a duration above 0, such as 30s"
    if view.unreadable(HTTPTrigger):
        return ""
    trigger = view.get(HTTPTrigger, canary.trigger)
    if trigger is None:
        return f"its HTTPTrigger {canary.trigger} does not exist"
    if not {canary.old_function, canary.new_function} <= set(trigger.functions):
        return f"its HTTPTrigger {canary.trigger} does not have weights for both functions"
    return ""
