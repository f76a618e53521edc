"""All that one executor is responsible for in a tenant: its functions, and the workloads that belong to none."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from controller.findings import Finding, Fix, Reason, Result, soonest
from controller.fission.judges.aliases import judge_alias
from controller.fission.judges.common_findings import kubectl
from controller.fission.judges.features import judge_features
from controller.fission.judges.function_verdicts import FunctionState, FunctionVerdict, Workloads
from controller.fission.judges.pinned_findings import of_spec
from controller.fission.judges.pod_security import judge_pod_security
from controller.fission.judges.quotas import full_quotas
from controller.fission.judges.references import missing_destinations
from controller.fission.judges.tools import judge_tool
from controller.fission.judges.traffic import main_spec, with_traffic
from controller.fission.judges.unknown_conditions import unknown_conditions
from controller.fission.judges.versions import judge_with_versions
from controller.fission.kinds import TENANT_KINDS
from controller.fission.objects import Environment, Executor, Function
from controller.fission.versions import FunctionAlias
from controller.fission.view import TenantView
from controller.fission.workloads import Deployment, Pod, Service, Workload

_WORKLOADS: tuple[type[Workload], ...] = (Deployment, Service, Pod)


def judge_executor(view: TenantView, executor: Executor) -> Result:
    workloads = Workloads(view)
    functions = [each for each in view.all(Function) if _executor_of(each) == executor]
    verdicts = {each.name: with_traffic(view, each, judge_with_versions(view, each, workloads)) for each in functions}
    findings = [finding for each in verdicts.values() for finding in each.findings]
    findings += _orphans(view, executor)
    findings += filter(None, (judge_tool(view, each) for each in functions))
    specs = {spec.title: spec for each in functions for spec in (each, *view.pins.invoked(each))}.values()
    findings += [of_spec(view, spec, each) for spec in specs for each in missing_destinations(view, spec)]
    if executor == min(map(_executor_of, view.all(Function)), default=None):  # One of the three reports it.
        findings += list(full_quotas(view, findings))
    parts = [judge_features(view, spec) for spec in specs]
    if executor == Executor.POOLMGR:
        parts.append(_of_no_function(view, workloads, findings))
    rows = [_row(view, each, executor, verdicts[each.name]) for each in functions]
    states = Counter(verdict.state for verdict in verdicts.values())
    summary = ", ".join(f"{count} {state}" for state, count in sorted(states.items()))
    doubts = [doubt for each in verdicts.values() for doubt in each.unchecked]
    return Result(
        _once_each([*findings, *(finding for each in parts for finding in each.findings)]),
        f"{summary or 'No functions'}.",
        {"functions": rows} if rows else None,
        soonest([*(each.recheck_in for each in verdicts.values()), *(each.recheck_in for each in parts)]),
        list(dict.fromkeys([*doubts, *(doubt for each in parts for doubt in each.unchecked)])),
        broken=states[FunctionState.BROKEN],
        idle=not functions,
    )


def _row(view: TenantView, function: Function, executor: Executor, verdict: FunctionVerdict) -> dict[str, object]:
    """The image of another namespace's Environment is not this tenant's to see."""
    spec = main_spec(view, function)
    environment, image = spec.environment.name, ""
    if spec.executor == Executor.CONTAINER:
        environment, image = "", next(iter(spec.images), "")
    elif spec.environment.namespace != view.name:
        environment = f"{spec.environment.namespace}/{environment}"
    elif found := view.get(Environment, environment):
        image = found.image
    return {
        "name": function.name,
        "executor": executor,
        "state": verdict.state,
        "address": verdict.address,
        "message": verdict.message,
        "environment": environment,
        "image": image,
        "created": function.created,
    }


def _of_no_function(view: TenantView, workloads: Workloads, of_functions: list[Finding]) -> Result:
    """What belongs to no function's verdict. poolmgr's component reports it, since every tenant has that one."""
    stale = list(workloads.stale_tokens.values())
    findings = []
    if stale and not any(finding.reason == Reason.STALE_TOKEN for finding in of_functions):
        findings += [replace(finding, severity="warning") for finding in stale[0].findings]  # No function needs it yet.
    findings += filter(None, [judge_pod_security(view), *(judge_alias(view, each) for each in view.all(FunctionAlias))])
    unchecked = unknown_conditions(each for kind in TENANT_KINDS for each in view.all(kind))
    return Result(findings, recheck_in=soonest(each.recheck_in for each in stale), unchecked=unchecked)


def _once_each(findings: list[Finding]) -> list[Finding]:
    """Functions share the findings of a pool or an Environment. If one is an error, it needs no warning too."""
    errors = {(each.reason, each.object) for each in findings if each.severity == "error"}
    needed = (each for each in findings if each.severity == "error" or (each.reason, each.object) not in errors)
    return list(dict.fromkeys(needed))


def _executor_of(function: Function) -> str:
    """The executor whose component judges this function. poolmgr's reports a function with an unknown executor."""
    return function.executor if function.executor in tuple(Executor) else Executor.POOLMGR


def _orphans(view: TenantView, executor: Executor) -> Iterator[Finding]:
    alive = {each.uid for each in view.all(Function)} | {each.uid for each in view.all(Environment)}
    for kind in _WORKLOADS:
        for each in view.all(kind, view.function_namespace):
            tenant = each.tenant or each.namespace
            if tenant != view.name or each.executor != executor or each.deleting:
                continue
            if isinstance(each, Pod) and not each.specialised:
                continue  # The finding about the pod's Deployment covers the pod.
            owner, uid = (Function, each.function) if each.function else (Environment, each.environment)
            if uid and uid not in alive and not view.unreadable(owner):
                message = f"The {owner.kind.api_kind} that this {each.kind.api_kind} was made for is gone."
                yield Finding(
                    "warning", Reason.ORPHAN_WORKLOAD, each.title, message, Fix(command=kubectl("delete", each))
                )
