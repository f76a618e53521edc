"""Time, watch and message-queue triggers, and canaries: whether each would invoke its function."""

from collections.abc import Collection

from controller.basics.text import pluralize
from controller.findings import Finding, Fix, Reason, Result, Unchecked, soonest
from controller.fission.judges.canaries import judge_canary
from controller.fission.judges.common_findings import invalid
from controller.fission.judges.connectors import judge_connector
from controller.fission.judges.trigger_verdicts import (
    TriggerState,
    TriggerVerdict,
    error_to_edit,
    failing,
    unless_just_created,
    without_function,
    without_service,
)
from controller.fission.triggers import (
    TRIGGER_KINDS,
    CanaryConfig,
    EventTrigger,
    KubernetesWatchTrigger,
    MessageQueueTrigger,
    NonHTTPTrigger,
)
from controller.fission.view import TenantView

_WATCHABLE = {
    "pod": "pods",
    "service": "services",
    "replicationcontroller": "replicationcontrollers",
    "job": "jobs.batch",
}


def all_triggers(view: TenantView) -> list[NonHTTPTrigger]:
    return [trigger for kind in TRIGGER_KINDS for trigger in view.all(kind)]


def watched_resource(trigger: KubernetesWatchTrigger) -> str:
    """The resource that the trigger watches, as RBAC names it. Empty for an unknown kind or another namespace."""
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
            f"Nothing confirms that Fission has taken up {pluralize(len(doubted), 'trigger')}, such as {doubted[0]}."
        )
        unchecked.append(
            Unchecked("Trigger", message, Fix("See the reason", f"nsdash explain {doubted[0].lower()} -n {view.name}"))
        )
    return Result(
        [verdict.finding for _, verdict in judged if verdict.finding],
        f"{sum(verdict.state == TriggerState.READY for _, verdict in judged)} of {len(judged)} ready.",
        {"triggers": [_row(trigger, verdict) for trigger, verdict in judged]},
        soonest(verdict.recheck_in for _, verdict in judged),
        unchecked,
        broken=sum(verdict.state == TriggerState.BROKEN for _, verdict in judged),
    )


def judge_trigger(view: TenantView, trigger: NonHTTPTrigger, denied: Collection[str] = ()) -> TriggerVerdict:
    if trigger.invalid:
        return failing(invalid(trigger))
    if isinstance(trigger, CanaryConfig):
        return judge_canary(view, trigger)
    assert isinstance(trigger, EventTrigger), f"{trigger.kind.api_kind} has no judge"
    if finding := _refused(view, trigger) or without_function(view, trigger, trigger.function, "spec.functionref"):
        return failing(finding)
    if isinstance(trigger, KubernetesWatchTrigger) and not trigger.mark and watched_resource(trigger) in denied:
        message = f"Fission's kubewatcher may not watch {watched_resource(trigger)} here, so the trigger never fires."
        return failing(_lacks_a_right(view, trigger, message))
    if verdict := without_service(view, trigger):
        return verdict
    if isinstance(trigger, MessageQueueTrigger) and trigger.keda:
        return judge_connector(view, trigger)
    if trigger.mark:
        return TriggerVerdict(TriggerState.READY, "Fission has marked the trigger Ready.")
    if not view.install.is_at_least(1, 24):
        return TriggerVerdict(
            TriggerState.UNKNOWN, "The spec looks right, but Fission confirms no trigger before 1.24."
        )
    return unless_just_created(
        view, trigger, TriggerVerdict(TriggerState.UNKNOWN, "Fission has not marked the trigger Ready.")
    )


def _row(trigger: NonHTTPTrigger, verdict: TriggerVerdict) -> dict[str, str]:
    return {
        "kind": trigger.kind.api_kind,
        "name": trigger.name,
        "function": trigger.target_function,
        "source": trigger.event_source,
        "state": verdict.state,
        "message": verdict.message,
    }


def _refused(view: TenantView, trigger: EventTrigger) -> Finding | None:
    mark = trigger.mark
    if mark and not mark.holds:
        message = f"Fission reports the {trigger.kind.api_kind} as not ready, with the condition {mark}."
        if mark.reason == Reason.INVALID_CRON:
            return error_to_edit(Reason.INVALID_CRON, trigger, message, "Correct spec.cron")
        if "forbidden" in mark.message:
            return _lacks_a_right(view, trigger, message)
        return error_to_edit(Reason.TRIGGER_NOT_READY, trigger, message, "Correct the field that the condition names")
    if isinstance(trigger, KubernetesWatchTrigger) and not mark and trigger.source.lower() not in _WATCHABLE:
        return invalid(
            trigger,
            "spec.type is not a kind that Fission can watch",
            f"Set spec.type to one of {', '.join(_WATCHABLE)}",
        )
    return None


def _lacks_a_right(view: TenantView, trigger: EventTrigger, message: str) -> Finding:
    advice = (
        f"Give Fission's {trigger.service} that right here. "
        f"Listing {view.name} in the Helm value additionalFissionNamespaces, and running `helm upgrade`, does so."
    )
    return Finding("error", Reason.TRIGGER_NOT_READY, trigger.title, message, Fix(advice))
