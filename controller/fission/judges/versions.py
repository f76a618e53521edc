"""A function together with the versions of it that are pinned. Each of those is a workload of its own."""

from dataclasses import replace

from controller.findings import Finding, Fix, soonest
from controller.fission.judges.common_findings import kubectl
from controller.fission.judges.drafts import as_harmless
from controller.fission.judges.function_verdicts import FunctionState, FunctionVerdict, Workloads
from controller.fission.judges.functions import judge_function
from controller.fission.objects import Function
from controller.fission.pinning import PinnedVersion
from controller.fission.view import TenantView

_WORST_FIRST = (
    FunctionState.BROKEN,
    FunctionState.STARTING,
    FunctionState.UNKNOWN,
    FunctionState.SERVING,
    FunctionState.IDLE,
)


def judge_with_versions(view: TenantView, function: Function, workloads: Workloads) -> FunctionVerdict:
    """The state is that of the worst spec that is invoked. The findings are those of them all."""
    present = judge_function(view, function, workloads)
    invoked = [_judge_version(view, each, workloads) for each in workloads.pins.versions_of(function)]
    if not invoked:
        return present
    if workloads.pins.bypass(function):
        present = replace(present, findings=tuple(map(as_harmless, present.findings)))
        everything = [*invoked, present]
    else:
        everything = invoked = [present, *invoked]
    worst = min(invoked, key=lambda each: _WORST_FIRST.index(each.state))
    return replace(
        worst,
        findings=tuple(dict.fromkeys(finding for each in (worst, *everything) for finding in each.findings)),
        recheck_in=soonest(each.recheck_in for each in everything),
        unchecked=tuple(doubt for each in everything for doubt in each.unchecked),
    )


def judge_spec(view: TenantView, function: Function, workloads: Workloads) -> FunctionVerdict:
    """The verdict on just one of the specs that `invoked_by` gives."""
    pinned = (each for each in workloads.pins.versions_of(function) if each.function.version == function.version)
    version = next(pinned, None)
    return _judge_version(view, version, workloads) if version else judge_function(view, function, workloads)


def _judge_version(view: TenantView, pinned: PinnedVersion, workloads: Workloads) -> FunctionVerdict:
    verdict = judge_function(view, pinned.function, workloads)
    findings = (
        _of_version(each, pinned) if each.object == pinned.function.title else each for each in verdict.findings
    )
    return replace(verdict, message=f"Version {pinned.function.version}: {verdict.message}", findings=tuple(findings))


def _of_version(finding: Finding, pinned: PinnedVersion) -> Finding:
    """Fission refuses to change a version, so advice to edit it becomes advice to pin another."""
    fix, pin = Fix.of(finding.fix), pinned.pinned_by
    message = f"{pin.title} pins this version of Function {pinned.function.name}. {finding.message}"
    if fix.command == kubectl("edit", pinned.function):
        advice = f"{fix.advice}. A version cannot be changed, so for that publish another, and pin it"
        fix = Fix(advice, kubectl("edit", pin))
    else:
        fix = replace(fix, advice=f"To go back, pin another version in {pin.title}. {fix.advice or 'See why'}")
    return replace(finding, message=message, fix=fix)
