"""A newdeploy or container function has a Deployment and a Service of its own."""

from dataclasses import replace

from controller.findings import Finding, Fix, Reason
from controller.fission.install import Served
from controller.fission.judges.common_findings import kubectl, may_not_read
from controller.fission.judges.function_verdicts import (
    FunctionState,
    FunctionVerdict,
    Workloads,
    not_ready,
    with_stuck_rollout,
)
from controller.fission.judges.readiness import (
    READY,
    RECHECK_MARGIN_SECONDS,
    Readiness,
    Stage,
    not_created,
    readiness,
    stuck_cause,
)
from controller.fission.objects import Function
from controller.fission.services import ServiceName
from controller.fission.view import TenantView
from controller.fission.workloads import Deployment, Pod, Service


def judge_deployed(view: TenantView, function: Function, workloads: Workloads) -> FunctionVerdict:
    deployments = workloads.of(Deployment, function, function.executor)
    services = workloads.of(Service, function, function.executor)
    pods = workloads.of(Pod, function, function.executor)
    at_rest = bool(deployments) and not function.min_scale and not any(each.wanted for each in deployments)
    if unreadable := view.unreadable(Deployment):
        state = Readiness(Stage.UNKNOWN, may_not_read(unreadable))
    elif function.version and not deployments and view.served == Served.YES:
        return FunctionVerdict(FunctionState.IDLE, "The first request for this version creates its Deployment.")
    elif at_rest:
        state = READY
    else:
        state = readiness(view, function, deployments, pods, startup=function.startup, made_by=ServiceName.EXECUTOR)
    if state.stage == Stage.READY and not services:
        state = _without_a_service(view, function)
    if state.stage != Stage.READY:
        return not_ready(state, Reason.WORKLOAD_UNAVAILABLE, function, "The Function cannot serve")
    address = f"{services[0].name}.{services[0].namespace}"
    if at_rest:
        return FunctionVerdict(FunctionState.IDLE, "Scaled to zero; its next request starts it.", address=address)
    return _serving(view, function, deployments, address, stuck_cause(deployments[0], pods))


def _without_a_service(view: TenantView, function: Function) -> Readiness:
    if unreadable := view.unreadable(Service):
        return Readiness(Stage.UNKNOWN, may_not_read(unreadable))
    state = not_created(view, function, "Service", ServiceName.EXECUTOR)
    should_have = view.served == Served.YES and not view.control_plane.is_down(ServiceName.EXECUTOR)
    return state if should_have else replace(state, stage=Stage.UNKNOWN)


def _serving(
    view: TenantView, function: Function, deployments: list[Deployment], address: str, stuck: Readiness | None
) -> FunctionVerdict:
    """The verdict for a function that answers, with a warning if it has fewer ready pods than its MinScale."""
    available = sum(each.available for each in deployments)
    message = f"{available} of {max(available, function.min_scale)} replicas are ready."
    serving = FunctionVerdict(FunctionState.SERVING, message, address=address)
    if available >= function.min_scale:
        return with_stuck_rollout(serving, function, stuck)
    left = max(each.since for each in deployments) + function.startup - view.now
    if left > 0 and not stuck:
        return replace(serving, recheck_in=left + RECHECK_MARGIN_SECONDS)
    fix = stuck.fix if stuck else Fix(command=kubectl("describe", deployments[0]))
    why = f" The rest do not come up: {stuck.cause}." if stuck else ""
    degraded = Finding("warning", Reason.WORKLOAD_UNAVAILABLE, function.title, f"Only {message}{why}", fix)
    return replace(serving, findings=(degraded,))
