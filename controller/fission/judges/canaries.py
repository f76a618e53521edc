"""Whether a canary can move traffic from one function to another."""

import re

from controller.findings import Finding, Fix, Reason
from controller.fission.judges.common_findings import kubectl
from controller.fission.judges.trigger_verdicts import (
    TriggerState,
    TriggerVerdict,
    error_to_edit,
    failing,
    without_function,
    without_service,
)
from controller.fission.objects import HTTPTrigger
from controller.fission.schedules import is_duration
from controller.fission.triggers import CanaryConfig
from controller.fission.view import TenantView


def judge_canary(view: TenantView, canary: CanaryConfig) -> TriggerVerdict:
    if canary.status in ("failed", "aborted"):
        ended = "failed" if canary.status == "failed" else "was aborted"
        message = f"The canary {ended}, and traffic has not moved to {canary.new_function}."
        fix = Fix(
            f"Correct the Function {canary.new_function} and start another canary, or delete this CanaryConfig",
            kubectl("delete", canary),
        )
        return TriggerVerdict(
            TriggerState.FINISHED, message, Finding("warning", Reason.CANARY_FAILED, canary.title, message, fix)
        )
    if canary.is_finished:
        return TriggerVerdict(TriggerState.FINISHED, f"All traffic has moved to {canary.new_function}.")
    for field, name in (("spec.oldfunction", canary.old_function), ("spec.newfunction", canary.new_function)):
        if finding := without_function(view, canary, name, field):
            return failing(finding)
    if stall := _why_stalled(view, canary):
        cause, advice = stall
        return failing(
            error_to_edit(Reason.TRIGGER_NOT_READY, canary, f"The canary cannot move traffic: {cause}.", advice)
        )
    moving = TriggerVerdict(
        TriggerState.READY, f"The canary is moving traffic from {canary.old_function} to {canary.new_function}."
    )
    return without_service(view, canary) or moving


def _why_stalled(view: TenantView, canary: CanaryConfig) -> tuple[str, str] | None:
    """The cause and the advice, if the canary can make no progress."""
    if canary.increment <= 0:
        return "spec.weightincrement is not above 0", "Set spec.weightincrement to a percentage, such as 10"
    if not is_duration(canary.interval) or not re.match("[^-]*[1-9]", canary.interval):
        return "spec.duration is not a duration above 0", "Set spec.duration to a duration, such as 30s"
    if view.unreadable(HTTPTrigger):
        return None
    trigger = view.get(HTTPTrigger, canary.trigger)
    if trigger is None:
        return (
            f"spec.trigger names the HTTPTrigger {canary.trigger}, which does not exist",
            "Create the HTTPTrigger, or correct spec.trigger",
        )
    if not {canary.old_function, canary.new_function} <= set(trigger.functions):
        return (
            f"the HTTPTrigger {canary.trigger} does not have weights for both functions",
            "List both in that HTTPTrigger's spec.functionref.functionweights, or name other functions here",
        )
    return None
