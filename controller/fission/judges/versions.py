"""A function together with the versions of it that are pinned. Each of those is a workload of its own."""

from dataclasses import replace

from controller.findings import soonest
from controller.fission.judges.function_verdicts import FunctionState, FunctionVerdict, Workloads
from controller.fission.judges.functions import judge_function
from controller.fission.judges.pinned_findings import as_harmless, of_spec
from controller.fission.objects import Function
from controller.fission.view import TenantView

_WORST_FIRST = (
    FunctionState.BROKEN,
    FunctionState.STARTING,
    FunctionState.UNKNOWN,
    FunctionState.SERVING,
    FunctionState.IDLE,
)


def judge_with_versions(view: TenantView, function: Function, workloads: Workloads) -> FunctionVerdict:
    """The state is that of the worst spec that is invoked. A fault in any other spec is a warning."""
    pinned = view.pins.versions_of(function)
    if not pinned:
        return judge_function(view, function, workloads)
    invoked = {spec.version for spec in view.pins.invoked(function)}
    deciding, others = [], []
    for spec in (function, *(each.function for each in pinned)):
        verdict = judge_spec(view, spec, workloads)
        if spec.version in invoked:
            deciding.append(verdict)
        else:
            why = "No trigger names this alias." if spec.version else "Only published versions get requests."
            others.append(replace(verdict, findings=tuple(as_harmless(each, why) for each in verdict.findings)))
    worst = min(deciding, key=lambda each: _WORST_FIRST.index(each.state))
    verdicts = [worst, *deciding, *others]
    return replace(
        worst,
        findings=tuple(dict.fromkeys(finding for each in verdicts for finding in each.findings)),
        recheck_in=soonest(each.recheck_in for each in verdicts),
        unchecked=tuple(doubt for each in verdicts for doubt in each.unchecked),
    )


def judge_spec(view: TenantView, spec: Function, workloads: Workloads) -> FunctionVerdict:
    """The verdict on one spec, in words that say which version it is."""
    verdict = judge_function(view, spec, workloads)
    if not spec.version:
        return verdict
    findings = tuple(of_spec(view, spec, each) for each in verdict.findings)
    return replace(verdict, message=f"Version {spec.version}: {verdict.message}", findings=findings)
