"""The triggers that were probably meant, and do not take the request."""

from collections.abc import Iterator
from itertools import islice

from controller.findings import Fix
from controller.fission.explain.facts import Facts, NearMiss, Request
from controller.fission.install import Served
from controller.fission.judges.routes import finding_of
from controller.fission.routes.lookup import matching
from controller.fission.routes.rows import RouteRow
from controller.kube.objects import KubeNamespace

MOST_MISSES = 10


def near_misses(facts: Facts, request: Request, on_path: list[RouteRow], taken: RouteRow | None) -> list[NearMiss]:
    """`on_path` is the routes with the request's host and path, in order of precedence. `taken` gets the request."""
    others = [each for each in _candidates(on_path, taken) if facts.sees(each.namespace)]
    misses = [miss for route in others[:MOST_MISSES] if (miss := _why_not(facts, request, route))]
    if not (taken and taken.live and taken.path == request.path):
        misses += islice(_on_another_path_or_host(facts, request, on_path, taken), MOST_MISSES)
    return misses[:MOST_MISSES]


def _candidates(on_path: list[RouteRow], taken: RouteRow | None) -> list[RouteRow]:
    """The routes that would come before `taken`, and those that it hides. A catch-all behind it does not count."""
    if taken is None or not taken.live:
        return [each for each in on_path if each is not taken]
    place = on_path.index(taken)
    behind = [each for each in on_path[place + 1 :] if not (each.prefix and each.partial)]
    hidden = [each for each in behind if each.winner_trigger or (each.path == taken.path and not each.live)]
    # GET and POST on one path are often two triggers, and neither is a mistake.
    ahead = [each for each in on_path[:place] if not (each.live and each.path == taken.path)]
    return [*ahead, *hidden]


def _on_another_path_or_host(
    facts: Facts, request: Request, on_path: list[RouteRow], taken: RouteRow | None
) -> Iterator[NearMiss]:
    path = request.path
    other = path.removesuffix("/") if path.endswith("/") else f"{path}/"
    for route in matching(facts.own_routes(other, request.hosts), other).routes:
        if route not in on_path:
            yield _miss(route, "slash", f"matches {other}: the trailing slash differs.", Fix(f"Request {other}."))

    for route in matching(facts.own_routes(path, request.hosts, other_hosts=True), path).routes:
        fix = Fix(f"Send the header Host: {route.host}")
        yield _miss(route, "host", f"has this path, but only for the host {route.host}.", fix)

    for route in facts.own_routes_ending_in(path) if taken is None and path != "/" else ():
        fix = Fix(f"Request {route.path}, or correct the trigger's spec.relativeurl.")
        yield _miss(route, "path", f"has the path {route.path}, which only ends in this one.", fix)


def _why_not(facts: Facts, request: Request, route: RouteRow) -> NearMiss | None:
    """Why a trigger that has the request's host and path does not take the request."""
    if route.methods and request.method not in route.methods:
        methods = ", ".join(route.methods)
        fix = Fix(f"Send {methods}, or add {request.method} to it.")
        return _miss(route, "method", f"has this path, but only for the method {methods}.", fix)
    if not route.live and facts.standing(route.namespace) is None:
        view = facts.view(route.namespace)
        if (namespace := view.get(KubeNamespace, view.name)) and namespace.deleting:
            fix = Fix("Wait until it is gone, and create it again.")
            return _miss(route, "label", "would match, but its namespace is terminating.", fix)
        if not route.problem or view.served != Served.YES:
            fix = Fix(command=view.config.selector.label_command(route.namespace))
            return _miss(route, "label", "would match, but its namespace has no label.", fix)
    if route.problem:
        finding = finding_of(route, facts.install)
        hidden = finding.other and not facts.sees(finding.other)
        message = finding.redacted if hidden else finding.message
        return _miss(route, "trigger", f"has this path. {message}", Fix.of(finding.fix))
    if not route.live:
        fix = Fix(command=f"nsdash status {route.namespace}")
        return _miss(route, "served", "would match, but Fission does not serve its namespace.", fix)
    return None


def _miss(route: RouteRow, kind: str, message: str, fix: Fix) -> NearMiss:
    return NearMiss(kind, route.namespace, route.trigger, f"{route.title} {message}", fix)
