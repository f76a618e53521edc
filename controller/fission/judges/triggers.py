"""Time, watch and message-queue triggers, canaries and workflows: whether each would invoke its function."""

from collections.abc import Collection

from controller.basics.text import pluralize
from controller.findings import Finding, Fix, Reason, Result, Unchecked, soonest
from controller.fission.function_refs import FunctionRef
from controller.fission.judges.canaries import canary_target, judge_canary
from controller.fission.judges.common_findings import invalid
from controller.fission.judges.connectors import judge_connector
from controller.fission.judges.references import missing_target
from controller.fission.judges.trigger_verdicts import (
    TriggerState,
    TriggerVerdict,
    error_to_edit,
    failing,
    unless_just_created,
    without_service,
)
from controller.fission.judges.workflows import judge_workflow
from controller.fission.kinds import TRIGGER_KINDS
from controller.fission.services import SERVICES
from controller.fission.triggers import (
    CanaryConfig,
    EventTrigger,
    KubernetesWatchTrigger,
    MessageQueueTrigger,
    NonHTTPTrigger,
)
from controller.fission.view import TenantView
from controller.fission.workflows import Workflow

_WATCHABLE = {
    "pod": "pods",
    "service": "services",
    "replicationcontroller": "replicationcontrollers",
    "job": "jobs.batch",
}


def all_triggers(view: TenantView) -> list[NonHTTPTrigger]:
    return [trigger for kind in TRIGGER_KINDS for trigger in view.all(kind)]


def invoked_refs(view: TenantView, trigger: NonHTTPTrigger) -> list[FunctionRef]:
    """What it invokes, or moves traffic to."""
    return [canary_target(view, trigger)] if isinstance(trigger, CanaryConfig) else trigger.function_refs()


def watched_resource(trigger: KubernetesWatchTrigger) -> str:
    """The resource that the trigger watches, as RBAC names it. Empty for an unknown kind or another namespace."""
    return _WATCHABLE.get(trigger.source.lower(), "") if trigger.watched_namespace in ("", trigger.namespace) else ""


def judge_triggers(view: TenantView, denied: Collection[str] = ()) -> Result:
    """`denied` is the resources that a review says the kubewatcher may not watch here."""
    judged = [(trigger, judge_trigger(view, trigger, denied)) for trigger in all_triggers(view)]
    if not judged:
        return Result(message="No time, watch or message-queue triggers, and no canaries.", idle=True)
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
        {"triggers": [_row(view, trigger, verdict) for trigger, verdict in judged]},
        soonest(verdict.recheck_in for _, verdict in judged),
        unchecked,
        broken=sum(verdict.state == TriggerState.BROKEN for _, verdict in judged),
    )


def judge_trigger(view: TenantView, trigger: NonHTTPTrigger, denied: Collection[str] = ()) -> TriggerVerdict:
    if trigger.invalid:
        return failing(invalid(trigger))
    if isinstance(trigger, CanaryConfig):
        return judge_canary(view, trigger)
    if isinstance(trigger, Workflow):
        return judge_workflow(view, trigger)
    assert isinstance(trigger, EventTrigger), f"{trigger.kind.api_kind} has no judge"
    if finding := _refused(view, trigger) or missing_target(view, trigger, trigger.function_refs()):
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


def _row(view: TenantView, trigger: NonHTTPTrigger, verdict: TriggerVerdict) -> dict[str, str]:
    return {
        "kind": trigger.kind.api_kind,
        "name": trigger.name,
        "function": next((each.name for each in invoked_refs(view, trigger)), ""),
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
    fix = Fix(
        f"Give Fission's {trigger.service} that right here. "
        f"Listing {view.name} in the Helm value additionalFissionNamespaces, and running `helm upgrade`, does so."
    )
    resource = watched_resource(trigger) if isinstance(trigger, KubernetesWatchTrigger) else ""
    if resource and not view.install.is_at_least(1, 24):
        restart = f"kubectl rollout restart -n {view.config.fission_namespace} deployment/{trigger.service}"
        fix = Fix(f"{fix.advice} This Fission gives up on a watch after 30 s, so then restart it", restart)
    # After 1.27, Helm cannot list such a tenant: the tenant controller has made a RoleBinding that the chart has too.
    if resource and view.install.has_tenants and view.name not in view.install.listed:
        name, account = f"kubewatcher-watches-{resource.partition('.')[0]}", SERVICES[trigger.service].trigger_account
        fix = Fix(
            "Give Fission's kubewatcher that right here",
            f"kubectl create role {name} -n {view.name} --verb get,list,watch --resource {resource} && "
            f"kubectl create rolebinding {name} -n {view.name} --role {name} "
            f"--serviceaccount {view.config.fission_namespace}:{account}",
        )
    return Finding("error", Reason.TRIGGER_NOT_READY, trigger.title, message, fix)
