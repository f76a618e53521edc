"""A runtime holds its function in memory, and Fission does not specialise it again after a restart.

The pod becomes ready again all the same, so requests reach a runtime that has no function.
"""

from collections.abc import Sequence
from dataclasses import replace

from controller.basics.text import short_list
from controller.findings import Finding, Fix, Reason, Severity
from controller.fission.judges.function_verdicts import FunctionState, FunctionVerdict, Link, Workloads, broken
from controller.fission.objects import Environment, Executor, Function
from controller.fission.view import TenantView
from controller.fission.workloads import Deployment, Pod


def with_restarted_runtime(
    view: TenantView, verdict: FunctionVerdict, function: Function, environment: Environment, workloads: Workloads
) -> FunctionVerdict:
    """An error if every ready pod has surely lost the function, and a warning if some pod may have.

    For poolmgr it is always a warning. A pod does not show whether it restarted while it was still warm, and the
    executor takes a new pod if a request found the old one unready.
    """
    pooled = function.executor == Executor.POOLMGR
    if verdict.state != FunctionState.SERVING or _reloads_by_itself(environment):
        return verdict
    if pooled and environment.namespace != function.namespace:
        return verdict  # Another tenant's workloads are not this one's to see.
    ready = [pod for pod in workloads.of(Pod, function, function.executor) if pod.ready]
    restarted = [pod for pod in ready if pod.restart]
    if not restarted:
        return verdict
    if len(restarted) == len(ready) and _has_answered_since(view, function, restarted):
        return verdict
    deployments = workloads.of(Deployment, function, function.executor)
    is_sure = not pooled and all(_was_specialised_before(pod, function, deployments) for pod in restarted)
    if is_sure and len(restarted) == len(ready):
        return broken(Link.WORKLOAD, _not_specialised("error", function, restarted, is_sure))
    return replace(verdict, findings=(*verdict.findings, _not_specialised("warning", function, restarted, is_sure)))


def _has_answered_since(view: TenantView, function: Function, restarted: Sequence[Pod]) -> bool:
    """True if a request succeeded after the last restart, which shows that the runtime loaded its function again.

    A reading counts what happened since the one before it, so the first one after a restart proves nothing.
    """
    last_restart = max(pod.restart.at for pod in restarted if pod.restart)
    return view.succeeded_at.get(function.name, 0) > last_restart + 2 * view.config.traffic_interval + 1


def _reloads_by_itself(environment: Environment) -> bool:
    """Fission's Python runtimes save what they were specialised with, and load it again when they start."""
    return "python" in environment.image.rpartition("/")[2]


def _was_specialised_before(pod: Pod, function: Function, deployments: Sequence[Deployment]) -> bool:
    """The fetcher waits for a runtime that crashes while it starts, so such a restart loses nothing."""
    if pod.restart is None:
        return False
    was_ready = any(pod.created <= each.rolled_out < pod.restart.at for each in deployments)
    return was_ready or pod.restart.ran_for > function.startup


def _not_specialised(severity: Severity, function: Function, pods: Sequence[Pod], is_sure: bool) -> Finding:
    names = [pod.name for pod in pods]
    effect = "Requests that reach it fail" if is_sure else "If it was specialised before, requests that reach it fail"
    out_of_memory = any(pod.restart and pod.restart.out_of_memory for pod in pods)
    why = " after it ran out of memory" if out_of_memory else ""
    message = (
        f"The runtime container of Function {function.name} restarted in pod {short_list(names)}{why} "
        f"(status.containerStatuses), and Fission does not specialise a runtime again. {effect}."
    )
    advice = "Have Fission start a new pod"
    if out_of_memory:
        limited = "Environment" if function.executor == Executor.POOLMGR else "Function"
        advice = f"Make the function use less memory, or raise the {limited}'s spec.resources.limits.memory. {advice}"
    # Fission replaces the pods by itself when the function is updated, which the advice may lead to.
    fix = Fix(advice, f"kubectl delete pods -n {pods[0].namespace} {' '.join(names)} --ignore-not-found")
    return Finding(severity, Reason.RUNTIME_RESTARTED, function.title, message, fix)
