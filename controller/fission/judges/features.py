"""Objects that ask for an optional part of Fission. It accepts them whether or not that part is turned on."""

from controller.findings import Finding, Fix, Reason, Result
from controller.fission.judges.common_findings import kubectl
from controller.fission.judges.pinned_findings import of_spec
from controller.fission.judges.readiness import RECHECK_MARGIN_SECONDS
from controller.fission.objects import Function, HTTPTrigger
from controller.fission.services import SERVICES, Feature, ServiceName
from controller.fission.view import TenantView


def judge_async(view: TenantView, trigger: HTTPTrigger) -> Finding | None:
    if not (trigger.is_async and view.control_plane.has_turned_off(Feature.ASYNC)):
        return None
    message = "spec.invocationMode is async, and Fission has that turned off, so the router answers every request 501."
    advice = f"{how_to_turn_on(view, Feature.ASYNC)}, or take the field out"
    return Finding("error", Reason.FEATURE_DISABLED, trigger.title, message, Fix(advice, kubectl("edit", trigger)))


def judge_features(view: TenantView, function: Function) -> Result:
    """These are warnings, since the function may answer without them. Its traffic shows whether it does."""
    findings, plane, wait = [], view.control_plane, None
    if function.has_state and plane.lacks(ServiceName.STATESVC):
        effect = "so the function has nowhere to keep its state"
        findings.append(_disabled(view, function, "spec.state", SERVICES[ServiceName.STATESVC].helm_value, effect))
    if function.warm_pods and plane.has_turned_off(Feature.WARM_PODS):
        findings.append(
            _disabled(view, function, "spec.provisionedConcurrency", Feature.WARM_PODS, "so no pod is kept warm")
        )
    elif short := function.warm_pods_short:
        wait = short.since + function.startup - view.now
        if wait <= 0:
            message = f"The Function has fewer warm pods than spec.provisionedConcurrency asks. Fission says {short}."
            # Lowering the target is no way out: any edit replaces the warm pods, and there may be no room for that.
            fix = Fix(
                "Let the pool make more pods, and the function load in them. See the counts",
                kubectl("describe", function),
            )
            findings.append(Finding("warning", Reason.WARM_PODS_SHORT, function.title, message, fix))
    return Result(
        [of_spec(view, function, each) for each in findings],
        recheck_in=wait + RECHECK_MARGIN_SECONDS if wait and wait > 0 else None,
    )


def _disabled(view: TenantView, function: Function, field: str, helm_value: str, effect: str) -> Finding:
    message = f"The Function has {field}, and Fission has that turned off, {effect}."
    fix = Fix(f"{how_to_turn_on(view, helm_value)}, or take the field out", kubectl("edit", function))
    return Finding("warning", Reason.FEATURE_DISABLED, function.title, message, fix)


def how_to_turn_on(view: TenantView, helm_value: str) -> str:
    """For a feature that came after 1.27. Only `check` can meet one on an earlier release, whose CRDs drop it."""
    advice = f"Set Fission's Helm value {helm_value}=true"
    if helm_value != Feature.WARM_PODS:
        advice += ", with a statestore"
    return advice if view.install.is_past_1_27 else f"Upgrade to a Fission later than 1.27. {advice}"
