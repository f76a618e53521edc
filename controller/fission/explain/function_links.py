"""The links between a function and the pod that answers for it."""

from collections.abc import Iterator, Sequence

from controller.findings import Fix, Reason
from controller.fission.explain.facts import Check
from controller.fission.function_refs import FunctionRef
from controller.fission.judges.archives import is_unchecked, lost_archive
from controller.fission.judges.builds import build_obstacle, judge_package
from controller.fission.judges.common_findings import may_not_read
from controller.fission.judges.function_verdicts import FunctionState, FunctionVerdict, Link, Workloads, broken
from controller.fission.judges.versions import judge_spec
from controller.fission.objects import Executor, Function, Package
from controller.fission.view import TenantView

_FUNCTION_LINK_REASONS = (Reason.CONFIG_MAP_NOT_FOUND, Reason.SECRET_NOT_FOUND, Reason.FUNCTION_NOT_READY)


def function_links(view: TenantView, refs: Sequence[FunctionRef]) -> Iterator[Check]:
    """With weights, a request may reach any of the functions, so each link is its worst."""
    workloads = Workloads(view)
    checks = [check for ref in refs for check in _reference(view, ref, workloads)]
    for link in Link:
        if found := [check for check in checks if check.name == link]:
            yield min(found, key=lambda check: (check.ok, check.verified))


def _reference(view: TenantView, ref: FunctionRef, workloads: Workloads) -> Iterator[Check]:
    if view.get(Function, ref.name) is None:
        yield _missing(view, ref.name)
    elif functions := view.pins.behind(ref):
        yield from (check for function in functions for check in _function(view, function, workloads))
    elif lack := view.targets.missing_version(ref):
        listing = f"kubectl get functionaliases,functionversions -n {view.name}"
        yield Check(Link.FUNCTION, False, f"{lack}.", Fix("Create it, or use one that this lists", listing))
    else:
        yield Check(Link.FUNCTION, True, f"nsdash cannot read this version of Function {ref.name}.", verified=False)


def _function(view: TenantView, function: Function, workloads: Workloads) -> Iterator[Check]:
    verdict = _with_its_package(view, function, judge_spec(view, function, workloads))
    for link in Link:
        if link == verdict.link:
            break
        yield _in_order(view, function, link, verdict)
    message = f"Function {function.name} is {verdict.state}. {verdict.message}"
    fix = Fix.of(verdict.findings[0].fix) if verdict.findings else Fix()
    if (verdict.link, verdict.state) == (Link.PACKAGE, FunctionState.STARTING):
        watch = f"kubectl get -n {function.package.namespace} package/{function.package.name} --watch"
        yield Check(verdict.link, False, message, Fix("Wait for the build", watch))
    elif verdict.state == FunctionState.BROKEN:
        yield Check(verdict.link, False, message, fix)
    else:
        warnings = [finding.message for finding in verdict.findings if finding.reason not in _FUNCTION_LINK_REASONS]
        settled = verdict.state in (FunctionState.SERVING, FunctionState.IDLE)
        yield Check(verdict.link, True, " ".join([message, *warnings]), fix, verified=settled and not warnings)


def _missing(view: TenantView, name: str) -> Check:
    if unreadable := view.unreadable(Function):
        return Check(Link.FUNCTION, True, f"{may_not_read(unreadable)}.", verified=False)
    fix = Fix("Create the Function, or use one that this lists", f"kubectl get functions -n {view.name}")
    return Check(Link.FUNCTION, False, f"Function {name} does not exist in {view.name}.", fix)


def _with_its_package(view: TenantView, function: Function, verdict: FunctionVerdict) -> FunctionVerdict:
    """What the judges of builders, builds and archives say of its Package comes before its workload."""
    package = view.follow(Package, function.package)
    if verdict.link not in (Link.PACKAGE, Link.WORKLOAD) or not package or package.namespace != view.name:
        return verdict
    finding = build_obstacle(view, package) or judge_package(view, package) or lost_archive(view, package)
    if finding is None or (finding.reason, finding.severity) == (Reason.ARCHIVE_MISSING, "warning"):
        return verdict  # The warning is about a lost source archive, which a built Package does not need.
    return broken(Link.PACKAGE, finding)


def _in_order(view: TenantView, function: Function, link: Link, verdict: FunctionVerdict) -> Check:
    if link == Link.FUNCTION and (
        lack := next((each for each in verdict.findings if each.reason in _FUNCTION_LINK_REASONS), None)
    ):
        return Check(link, True, lack.message, Fix.of(lack.fix), verified=False)
    if link == Link.FUNCTION and verdict.unchecked:
        doubt = verdict.unchecked[0]
        return Check(link, True, f"Function {function.name} exists. {doubt.message}", Fix.of(doubt.fix), verified=False)
    if link == Link.FUNCTION:
        return Check(link, True, f"Function {function.name} exists, and its spec is valid.")
    if function.executor == Executor.CONTAINER:
        return Check(link, True, f"A container function needs no {link}.")
    if link == Link.ENVIRONMENT:
        return Check(link, True, f"Environment {function.environment.name} is in order.")
    if (package := view.follow(Package, function.package)) and is_unchecked(view, package):
        return Check(
            link, True, f"{package.title} is built, but its archive was not looked up in storagesvc.", verified=False
        )
    return Check(link, True, f"Package {function.package.name} is in order.")
