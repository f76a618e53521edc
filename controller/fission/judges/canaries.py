"""Whether a canary can move traffic from one function to another.

If its HTTPTrigger names an alias, its two names are those of FunctionVersions, and the alias has the weight.
"""

import re

from controller.findings import Finding, Fix, Reason
from controller.fission.function_refs import FunctionRef
from controller.fission.judges.common_findings import kubectl
from controller.fission.judges.references import missing_target
from controller.fission.judges.trigger_verdicts import (
    TriggerState,
    TriggerVerdict,
    error_to_edit,
    failing,
    without_service,
)
from controller.fission.objects import HTTPTrigger
from controller.fission.schedules import is_duration
from controller.fission.triggers import CanaryConfig
from controller.fission.versions import FunctionAlias, FunctionVersion
from controller.fission.view import TenantView


def judge_canary(view: TenantView, canary: CanaryConfig) -> TriggerVerdict:
    if canary.status in ("failed", "aborted"):
        ended = "failed" if canary.status == "failed" else "was aborted"
        message = f"The canary {ended}, and traffic has not moved to {canary.new_function}."
        if canary.refusal:
            message += f" Fission says {canary.refusal}."
        fix = Fix(
            f"Correct {canary.new_function} and start another canary, or delete this CanaryConfig",
            kubectl("delete", canary),
        )
        return TriggerVerdict(
            TriggerState.FINISHED, message, Finding("warning", Reason.CANARY_FAILED, canary.title, message, fix)
        )
    if canary.is_finished:
        return TriggerVerdict(TriggerState.FINISHED, f"All traffic has moved to {canary.new_function}.")
    if finding := missing_target(view, canary, _old_and_new(view, canary)):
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


def canary_target(view: TenantView, canary: CanaryConfig) -> FunctionRef:
    return _old_and_new(view, canary)[1]


def _old_and_new(view: TenantView, canary: CanaryConfig) -> list[FunctionRef]:
    trigger = view.get(HTTPTrigger, canary.trigger)

    def reference(name: str, field: str) -> FunctionRef:
        if trigger and trigger.alias and trigger.functions:
            return FunctionRef(trigger.functions[0], version=name, field=field)
        if trigger is None and (version := view.get(FunctionVersion, name)):
            return FunctionRef(version.function, version=name, field=field)
        return FunctionRef(name, field=field)

    return [reference(canary.old_function, "spec.oldfunction"), reference(canary.new_function, "spec.newfunction")]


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
    if trigger.alias:
        return _why_alias_is_unfit(view, canary, trigger.alias)
    if not {canary.old_function, canary.new_function} <= set(trigger.functions):
        return (
            f"the HTTPTrigger {canary.trigger} does not have weights for both functions",
            "List both in that HTTPTrigger's spec.functionref.functionweights, or name other functions here",
        )
    return None


def _why_alias_is_unfit(view: TenantView, canary: CanaryConfig, name: str) -> tuple[str, str] | None:
    """The last step moves the alias to the new version, a moment before the canary is marked as finished."""
    alias = view.get(FunctionAlias, name)
    if alias is None and not view.unreadable(FunctionAlias):
        return f"the HTTPTrigger {canary.trigger} names the alias {name}, which does not exist", "Create the alias"
    if alias and alias.versions and alias.versions[0] not in (canary.old_function, canary.new_function):
        return (
            f"the alias {name} points at {alias.versions[0] or 'no version'}, and not at spec.oldfunction",
            "Set spec.oldfunction to the version that the alias has now",
        )
    return None
