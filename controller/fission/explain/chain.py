"""The links between a trigger and the pod that answers for it."""

from collections.abc import Iterator
from dataclasses import replace

from controller.config import Mode
from controller.findings import Fix, Reason
from controller.fission.explain.facts import Check, Facts, Standing
from controller.fission.install import Served
from controller.fission.judges.archives import lost_archive
from controller.fission.judges.builds import judge_package
from controller.fission.judges.functions import judge_function
from controller.fission.judges.routes import finding_of
from controller.fission.judges.tenancy import why_not_served
from controller.fission.judges.verdicts import FunctionState, Link, Verdict, Workloads, broken
from controller.fission.objects import Executor, FissionTenant, Function, Package
from controller.fission.routes.rows import RouteRow
from controller.fission.view import TenantView


def chain_of(facts: Facts, route: RouteRow, *, rivals: bool) -> list[Check]:
    view, standing = facts.view(route.namespace), facts.standing(route.namespace)
    tenancy = [_label(view, standing), _served(view)]
    if route.live and view.served == Served.NO and _answers_unserved(view, route.functions):
        note = "The router has this route all the same, and the function can answer without Fission's help."
        tenancy = [each if each.ok else replace(each, ok=True, message=f"{each.message} {note}") for each in tenancy]
    checks = [_route(view, route, rivals), *tenancy, _access(view, standing, route.functions)]
    if route.problem == Reason.FUNCTION_NOT_FOUND:
        return [*checks, Check.failed(Link.FUNCTION, finding_of(route, view.install))]
    return [*checks, *_functions(view, route.functions)]


def _route(view: TenantView, route: RouteRow, rivals: bool) -> Check:
    if route.problem == Reason.INVALID_OBJECT:
        return Check.failed("route", finding_of(route, view.install))
    if rivals and not view.install.orders_routes:
        message = f"{route.title} matches. So does another, and before Fission 1.26 the winner is undefined."
        return Check("route", True, message, Fix("Give each trigger a path of its own."), verified=False)
    return Check("route", True, f"{route.title} matches.")


def _answers_unserved(view: TenantView, names: list[str]) -> bool:
    """A Deployment that is left over still answers. In cluster mode the executor even starts a container's."""
    workloads = Workloads(view)

    def answers(function: Function | None) -> bool:
        if function is None or function.executor == Executor.POOLMGR:
            return False
        if function.executor == Executor.CONTAINER and view.install.mode == Mode.CLUSTER:
            return True
        return judge_function(view, function, workloads).state == FunctionState.SERVING

    return all(answers(view.get(Function, name)) for name in names)


def _label(view: TenantView, standing: Standing | None) -> Check:
    if standing and not standing.leaving:
        return Check("label", True, f"nsdash manages {view.name}.")
    fix = Fix(command=view.config.selector.label_command(view.name))
    if view.served == Served.YES:
        return Check("label", True, f"{view.name} has no label, but Fission serves it anyway.", fix)
    return Check("label", False, f"{view.name} does not have the label {view.config.selector}.", fix)


def _served(view: TenantView) -> Check:
    finding = why_not_served(view, view.all(FissionTenant))
    if view.served == Served.YES or finding is None:
        return Check("served", True, f"Fission serves it, in {view.install.mode} mode.")
    if view.served == Served.NO:
        return Check.failed("served", finding)
    return Check("served", True, finding.message, Fix.of(finding.fix), verified=False)


def _access(view: TenantView, standing: Standing | None, names: list[str]) -> Check:
    if standing is None:
        return Check("access", True, "Access is reviewed only in managed namespaces.", verified=False)
    functions = [function for name in names if (function := view.get(Function, name))]
    on_the_way = {"accounts", "tenancy", "router", *(f"executor.{function.executor}" for function in functions)}
    troubled = [each for each in standing.attachments if each.component in on_the_way and not each.in_order]
    if not troubled:
        return Check("access", True, "The accounts exist, and their permissions are proved.")
    worst = min(troubled, key=lambda each: (not each.broken, each.component))
    message = f"{worst.component}: {worst.message or 'It has not answered yet.'}"
    return Check("access", not worst.broken, message, worst.fix, verified=worst.broken)


def _functions(view: TenantView, names: list[str]) -> Iterator[Check]:
    """With weights, a request may reach any of the functions, so each link is its worst."""
    workloads = Workloads(view)
    checks = [check for name in names for check in _function(view, name, workloads)]
    for link in Link:
        if found := [check for check in checks if check.name == link]:
            yield min(found, key=lambda check: (check.ok, check.verified))


def _function(view: TenantView, name: str, workloads: Workloads) -> Iterator[Check]:
    function = view.get(Function, name)
    if function is None:
        yield Check(Link.FUNCTION, False, f"Function {name} does not exist.", Fix("Create it."))
        return
    verdict = _with_its_package(view, function, judge_function(view, function, workloads))
    for link in Link:
        if link == verdict.link:
            break
        yield Check(link, True, _in_order(function, link))
    building = (verdict.link, verdict.state) == (Link.PACKAGE, FunctionState.STARTING)
    yield Check(
        verdict.link,
        ok=verdict.state != FunctionState.BROKEN and not building,
        message=f"Function {name} is {verdict.state}. {verdict.message}",
        fix=Fix.of(verdict.findings[0].fix) if verdict.findings else Fix(),
        verified=verdict.state != FunctionState.UNKNOWN,
    )


def _with_its_package(view: TenantView, function: Function, verdict: Verdict) -> Verdict:
    """What the judges of builds and archives say of its Package comes before its workload."""
    package = view.follow(Package, function.package)
    if verdict.link not in (Link.PACKAGE, Link.WORKLOAD) or not package or package.namespace != view.name:
        return verdict
    finding = judge_package(view, package) or lost_archive(view, package)
    return broken(Link.PACKAGE, finding) if finding else verdict


def _in_order(function: Function, link: Link) -> str:
    if link == Link.FUNCTION:
        return f"Function {function.name} is in order."
    if function.executor == Executor.CONTAINER:
        return "A container function needs none."
    if link == Link.ENVIRONMENT:
        return f"Environment {function.environment.name} is in order."
    return f"Package {function.package.name} is in order."
