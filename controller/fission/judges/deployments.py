"""A newdeploy or container function has a Deployment and a Service of its own."""

from controller.findings import Finding, Fix, Reason
from controller.fission.install import Served
from controller.fission.judges.readiness import JUST_AFTER, READY, Readiness, Stage, readiness
from controller.fission.judges.verdicts import FunctionState, Verdict, Workloads, not_ready
from controller.fission.judges.wording import kubectl, logs_of, may_not_read
from controller.fission.objects import Function
from controller.fission.view import TenantView
from controller.fission.workloads import Deployment, Pod, Service


def judge_deployed(view: TenantView, function: Function, workloads: Workloads) -> Verdict:
    deployments = workloads.of(Deployment, function, function.executor)
    services = workloads.of(Service, function, function.executor)
    at_rest = bool(deployments) and not function.min_scale and not any(each.wanted for each in deployments)
    if unreadable := view.unreadable(Deployment):
        state = Readiness(Stage.UNKNOWN, may_not_read(unreadable))
    elif at_rest:
        state = READY
    else:
        pods = workloads.of(Pod, function, function.executor)
        state = readiness(view, function, deployments, pods, startup=function.startup, made_by="executor")
    if state.stage == Stage.READY and not services:
        state = _without_a_service(view)
    if state.stage != Stage.READY:
        return not_ready(state, Reason.WORKLOAD_UNAVAILABLE, function, "It cannot serve")
    address = f"{services[0].name}.{services[0].namespace}"
    if at_rest:
        return Verdict(FunctionState.IDLE, "Scaled to zero; its next request starts it.", address=address)
    return _serving(view, function, deployments, address)


def _without_a_service(view: TenantView) -> Readiness:
    if unreadable := view.unreadable(Service):
        return Readiness(Stage.UNKNOWN, may_not_read(unreadable))
    stage = Stage.BROKEN if view.served == Served.YES else Stage.UNKNOWN
    return Readiness(stage, "it has no Service", fix=logs_of(view, "executor"))


def _serving(view: TenantView, function: Function, deployments: list[Deployment], address: str) -> Verdict:
    """It answers, but perhaps with fewer pods than it asks for."""
    available = sum(each.available for each in deployments)
    message = f"{available} of {max(available, function.min_scale)} replicas are ready."
    if available >= function.min_scale:
        return Verdict(FunctionState.SERVING, message, address=address)
    left = max(each.since for each in deployments) + function.startup - view.now
    if left > 0:
        return Verdict(FunctionState.SERVING, message, address=address, recheck_in=left + JUST_AFTER)
    fix = Fix(command=kubectl("describe", deployments[0]))
    degraded = Finding("warning", Reason.WORKLOAD_UNAVAILABLE, function.title, f"Only {message}", fix)
    return Verdict(FunctionState.SERVING, message, address=address, findings=(degraded,))
