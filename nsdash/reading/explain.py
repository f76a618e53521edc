"""Walks the chain from a request to its pod, and names the first broken link."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace

from django.conf import settings

from controller.components import Finding, Snapshot, tenancy
from controller.components.buildermgr import judge_package
from controller.components.executor.functions import Workloads, judge_function
from controller.components.fission import referred
from controller.components.storagesvc import Storage
from controller.dispatch.snapshots import load_snapshots
from controller.fission.install import NO, YES
from controller.fission.routes import lookup
from controller.kube.projection import Projection
from controller.models import Namespace, Phase, Route, State
from controller.models.states import MANAGED
from nsdash.reading import routes
from nsdash.reading.lens import Lens, Row

FUNCTION_LINKS = ("function", "environment", "package", "workload")
MOST_MISSES = 10


@dataclass(frozen=True)
class Check:
    name: str
    ok: bool
    message: str
    fix: str = ""
    verified: bool = True  # False when nsdash cannot tell, and so does not blame this link.


def explain(lens: Lens, method: str, host: str, path: str) -> Row:
    method, path = method.strip().upper() or "GET", "/" + path.partition("?")[0].removeprefix("/")
    # Before 1.26 the router ignores the port.
    hosts = {host, ""} if lens.install.orders_routes else {host, host.rpartition(":")[0], ""}
    matches = lookup.matching(lookup.candidates(path).filter(host__in=hosts), path)
    on_path = matches.routes
    fitting = [route for route in on_path if method in route.methods]
    live = [route for route in fitting if route.live]
    mine = [route for route in fitting if lens.principal.sees(name=route.namespace)]
    # With no live route, a managed tenant's own trigger is still the one that was meant.
    route = live[0] if live else next((each for each in mine[:MOST_MISSES] if _record(each.namespace)), None)
    misses = [] if live else list(_near_misses(lens, method, hosts, path, [each for each in on_path if each != route]))
    if route is None:
        checks = [Check("route", False, f"No route matches {method} {host}{path}.", "Create an HTTPTrigger for it.")]
        if misses:
            checks = [Check("route", False, f"{checks[0].message} {misses[0]['message']}", misses[0]["fix"])]
    elif lens.principal.sees(name=route.namespace):
        checks = _chain(lens, route, rivals=len(live) > 1)
    else:
        route, checks = (
            None,
            [Check("route", False, "A trigger in another namespace takes this request.", "Use another path or host.")],
        )
    if matches.untried:
        doubt = "Some triggers are too many or too costly to try, and one of those may take this request."
        checks[0] = replace(checks[0], message=f"{checks[0].message} {doubt}", verified=False)
    return {
        "route": route and routes.row(lens, route),
        "checks": [asdict(check) for check in checks],
        "broken": next((check.name for check in checks if not check.ok), None),
        "near_misses": misses[:MOST_MISSES],
        "stale": bool(lens.stale),
    }


def _record(name: str) -> Namespace | None:
    return Namespace.objects.filter(name=name, phase__in=MANAGED).first()


def _snapshot(lens: Lens, name: str) -> Snapshot:
    return load_snapshots([Namespace(name=name)], lens.cluster, settings.CONTROLLER, lens.now)[0]


def _chain(lens: Lens, route: Route, *, rivals: bool) -> list[Check]:
    record, snapshot = _record(route.namespace), _snapshot(lens, route.namespace)
    matched = f"HTTPTrigger {route.namespace}/{route.trigger} matches."
    if route.problem == "InvalidObject":
        first = _failed("route", routes.problem_of(lens, route))
    elif rivals and not lens.install.orders_routes:
        message = f"{matched} So does another, and before Fission 1.26 the winner is undefined."
        first = Check("route", True, message, "Give each trigger a path of its own.", verified=False)
    else:
        first = Check("route", True, matched)
    served = [_label(snapshot, record), _served(snapshot)]
    if route.live and snapshot.served == NO and _answers_unserved(snapshot, route):
        note = "The router has this route all the same, and the function can answer without Fission's help."
        served = [check if check.ok else replace(check, ok=True, message=f"{check.message} {note}") for check in served]
    checks = [first, *served, _access(snapshot, record, route)]
    if route.problem == "FunctionNotFound":
        return [*checks, _failed("function", routes.problem_of(lens, route))]
    # With weights, a request may reach any of the functions, so each link is its worst.
    each = [check for name in route.functions for check in _function(snapshot, name)]
    for link in FUNCTION_LINKS:
        if found := [check for check in each if check.name == link]:
            checks.append(min(found, key=lambda check: (check.ok, check.verified)))
    return checks


def _answers_unserved(snapshot: Snapshot, route: Route) -> bool:
    """A Deployment that is left over still answers. In cluster mode the executor even starts a container's."""
    workloads = Workloads(snapshot)

    def answers(function: Projection | None) -> bool:
        if function is None or function["executor"] == "poolmgr":
            return False
        started_on_request = function["executor"] == "container" and snapshot.install.mode == "cluster"
        return started_on_request or judge_function(snapshot, function, workloads).state == "serving"

    return all(answers(snapshot.get("Function", name)) for name in route.functions)


def _label(snapshot: Snapshot, record: Namespace | None) -> Check:
    if record and record.phase != Phase.LEAVING:
        return Check("label", True, f"nsdash manages {snapshot.name}.")
    fix = snapshot.config.selector.label_command(snapshot.name)
    if snapshot.served == YES:
        return Check("label", True, f"{snapshot.name} has no label, but Fission serves it anyway.", fix)
    return Check("label", False, f"{snapshot.name} does not have the label {snapshot.config.selector}.", fix)


def _served(snapshot: Snapshot) -> Check:
    finding = tenancy.judge(snapshot, snapshot.all("FissionTenant"))
    if snapshot.served == YES or finding is None:
        return Check("served", True, f"Fission serves it, in {snapshot.install.mode} mode.")
    return Check("served", snapshot.served != NO, finding.message, finding.fix, verified=snapshot.served == NO)


def _access(snapshot: Snapshot, record: Namespace | None, route: Route) -> Check:
    if record is None:
        return Check("access", True, "Access is reviewed only in managed namespaces.", verified=False)
    executors = {f"executor.{f['executor']}" for name in route.functions if (f := snapshot.get("Function", name))}
    on_the_way = record.statuses.filter(component__in=("accounts", "tenancy", "router", *executors))
    for status in on_the_way.exclude(state=State.READY, reason="").order_by("state", "component"):
        finding = record.findings.filter(component=status.component).first()
        message = f"{status.component}: {status.message or 'It has not answered yet.'}"
        broken = status.state == State.FAILED or bool(status.reason and finding and finding.reason == "Drift")
        return Check("access", not broken, message, finding.fix if finding else "", verified=broken)
    return Check("access", True, "The accounts exist, and their permissions are proved.")


def _function(snapshot: Snapshot, name: str) -> Iterator[Check]:
    function = snapshot.get("Function", name)
    if function is None:
        yield Check("function", False, f"Function {name} does not exist.", "Create it.")
        return
    verdict = judge_function(snapshot, function, Workloads(snapshot))
    findings = list(verdict.findings)
    link, state, message = verdict.link, verdict.state, verdict.message
    if (
        link in ("package", "workload")
        and (package := referred(snapshot, "Package", function))
        and package["namespace"] == snapshot.name
    ):
        lost = [
            f
            for f in Storage().judge(snapshot).findings
            if f.reason == "ArchiveMissing" and f.object == f"Package/{package['name']}"
        ]
        if finding := judge_package(snapshot, package) or next(iter(lost), None):
            link, state, message, findings = "package", "broken", finding.message, [finding]
    for passed in FUNCTION_LINKS[: FUNCTION_LINKS.index(link)]:
        unused = function["executor"] == "container" and passed != "function"
        subject = name if passed == "function" else function[passed][1]
        yield Check(
            passed,
            True,
            "A container function needs none." if unused else f"{passed.capitalize()} {subject} is in order.",
        )
    ok = state != "broken" and (link, state) != ("package", "starting")
    yield Check(
        link,
        ok,
        f"Function {name} is {state}. {message}",
        findings[0].fix if findings else "",
        verified=state != "unknown",
    )


def _failed(name: str, finding: Finding) -> Check:
    return Check(name, False, finding.message, finding.fix)


def _near_misses(lens: Lens, method: str, hosts: set[str], path: str, on_path: list[Route]) -> Iterator[Row]:
    def miss(route: Route, kind: str, message: str, fix: str) -> Row:
        name = f"HTTPTrigger {route.namespace}/{route.trigger}"
        return {
            "kind": kind,
            "namespace": route.namespace,
            "trigger": route.trigger,
            "message": f"{name} {message}",
            "fix": fix,
        }

    for route in [each for each in on_path if lens.principal.sees(name=each.namespace)][:MOST_MISSES]:
        if route.methods and method not in route.methods:
            methods = ", ".join(route.methods)
            yield miss(
                route,
                "method",
                f"has this path, but only for the method {methods}.",
                f"Send {methods}, or add {method} to it.",
            )
        elif _record(route.namespace) is None and (not route.problem or _snapshot(lens, route.namespace).served != YES):
            fix = settings.CONTROLLER.selector.label_command(route.namespace)
            yield miss(route, "label", "would match, but its namespace has no label.", fix)
        elif route.problem:
            finding = routes.problem_of(lens, route)
            yield miss(route, "trigger", f"has this path. {finding.message}", finding.fix)
    other = path.removesuffix("/") if path.endswith("/") else f"{path}/"
    same_host = lens.principal.visible(lookup.candidates(other)).filter(host__in=hosts)
    for route in lookup.matching(same_host[:200], other).routes:
        if route not in on_path:
            yield miss(route, "slash", f"matches {other}: the trailing slash differs.", f"Request {other}.")
    other_hosts = lens.principal.visible(lookup.candidates(path)).exclude(host__in=hosts)
    for route in lookup.matching(other_hosts[:200], path).routes:
        yield miss(
            route, "host", f"has this path, but only for the host {route.host}.", f"Send the header Host: {route.host}"
        )
