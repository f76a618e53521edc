"""Finds the trigger that a request reaches, or those that it just misses."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from controller.findings import Fix
from controller.fission.explain.chain import chain_of
from controller.fission.explain.facts import Check, Explanation, Facts, NearMiss
from controller.fission.install import Served
from controller.fission.judges.routes import finding_of
from controller.fission.judges.wording import may_not_read
from controller.fission.objects import HTTPTrigger
from controller.fission.routes.lookup import matching
from controller.fission.routes.rows import RouteRow

MOST_MISSES = 10


@dataclass(frozen=True)
class _Request:
    method: str
    host: str
    path: str
    hosts: frozenset[str]  # Those that a trigger may have, and match it.

    def __str__(self) -> str:
        return f"{self.method} {self.host}{self.path}"


def explain_request(facts: Facts, method: str, host: str, path: str) -> Explanation:
    hosts = {host, ""}
    if not facts.install.orders_routes:  # Then the router ignores the port.
        hosts.add(host.rpartition(":")[0])
    path = "/" + path.partition("?")[0].removeprefix("/")
    request = _Request(method.strip().upper() or "GET", host, path, frozenset(hosts))

    matches = matching(facts.routes(path, hosts), path)
    fitting = [route for route in matches.routes if request.method in route.methods]
    live = [route for route in fitting if route.live]
    route, misses = None, []
    if live:
        route = live[0]
    else:
        route = _meant(facts, fitting)
        others = [each for each in matches.routes if each is not route]
        misses = list(islice(_near_misses(facts, request, others), MOST_MISSES))

    if route is None:
        checks = [_no_route(facts, request, misses)]
    elif facts.sees(route.namespace):
        checks = chain_of(facts, route, rivals=len(live) > 1)
    else:
        message = "A trigger in another namespace takes this request."
        route, checks = None, [Check("route", False, message, Fix("Use another path or host."))]
    if matches.untried:
        doubt = "Some triggers are too many or too costly to try, and one of those may take this request."
        checks[0] = replace(checks[0], message=f"{checks[0].message} {doubt}", verified=False)
    return Explanation(route, checks, misses)


def _meant(facts: Facts, fitting: list[RouteRow]) -> RouteRow | None:
    """With no live route, a managed tenant's own trigger is still the one that was meant."""
    visible = [route for route in fitting if facts.sees(route.namespace)]
    return next((route for route in visible[:MOST_MISSES] if facts.standing(route.namespace)), None)


def _no_route(facts: Facts, request: _Request, misses: list[NearMiss]) -> Check:
    if unreadable := facts.view("").unreadable(HTTPTrigger):
        message = f"{may_not_read(unreadable)}, so it cannot tell where {request} goes."
        return Check("route", False, message, Fix("See what nsdash lacks", "nsdash doctor"), verified=False)
    if misses:
        return Check("route", False, f"No route matches {request}. {misses[0].message}", misses[0].fix)
    return Check("route", False, f"No route matches {request}.", Fix("Create an HTTPTrigger for it."))


def _near_misses(facts: Facts, request: _Request, on_path: list[RouteRow]) -> Iterator[NearMiss]:
    visible = [route for route in on_path if facts.sees(route.namespace)]
    for route in visible[:MOST_MISSES]:
        if miss := _why_not(facts, request, route):
            yield miss

    path = request.path
    other = path.removesuffix("/") if path.endswith("/") else f"{path}/"
    for route in matching(facts.own_routes(other, request.hosts), other).routes:
        if route not in on_path:
            yield _miss(route, "slash", f"matches {other}: the trailing slash differs.", Fix(f"Request {other}."))

    for route in matching(facts.own_routes(path, request.hosts, other_hosts=True), path).routes:
        fix = Fix(f"Send the header Host: {route.host}")
        yield _miss(route, "host", f"has this path, but only for the host {route.host}.", fix)


def _why_not(facts: Facts, request: _Request, route: RouteRow) -> NearMiss | None:
    """For a trigger that has the request's host and path."""
    if route.methods and request.method not in route.methods:
        methods = ", ".join(route.methods)
        fix = Fix(f"Send {methods}, or add {request.method} to it.")
        return _miss(route, "method", f"has this path, but only for the method {methods}.", fix)
    if facts.standing(route.namespace) is None:
        view = facts.view(route.namespace)
        if not route.problem or view.served != Served.YES:
            fix = Fix(command=view.config.selector.label_command(route.namespace))
            return _miss(route, "label", "would match, but its namespace has no label.", fix)
    if route.problem:
        finding = finding_of(route, facts.install)
        hidden = finding.other and not facts.sees(finding.other)
        message = finding.redacted if hidden else finding.message
        return _miss(route, "trigger", f"has this path. {message}", Fix.of(finding.fix))
    return None


def _miss(route: RouteRow, kind: str, message: str, fix: Fix) -> NearMiss:
    return NearMiss(kind, route.namespace, route.trigger, f"{route.title} {message}", fix)
