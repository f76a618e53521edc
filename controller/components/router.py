"""Reports what the cluster-wide route table says about this namespace's triggers."""

from controller.components.contract import Finding, Result, Severity
from controller.components.fission import Judge
from controller.components.snapshot import Snapshot
from controller.fission.install import Install
from controller.fission.routes.limits import IN_WORDS, MOST_ROUTES
from controller.models import Route
from controller.text import counted


class Router(Judge):
    name, account = "router", "fission-router"
    needs = ("watch httptriggers.fission.io", "watch functions.fission.io")

    def judge(self, snapshot: Snapshot) -> Result:
        routes, triggers = snapshot.routes, snapshot.count("HTTPTrigger")
        findings = [finding_of(route, snapshot.install) for route in routes.with_problems]
        if unchecked := max(routes.unchecked, triggers - MOST_ROUTES):
            findings.insert(0, _past_the_limit(snapshot, unchecked))
        message = (
            f"{routes.live:,} of {counted(triggers, 'trigger')} in the route table." if triggers else "No triggers."
        )
        if triggers > routes.stored:
            message += f" {triggers - routes.stored:,} are still being read."
        return Result(findings, message)


def _past_the_limit(snapshot: Snapshot, unchecked: int) -> Finding:
    message = f"nsdash does not check {counted(unchecked, 'trigger')} here for conflicts. {IN_WORDS}"
    fix = "Use fewer or simpler triggers: one prefix or template can stand for many paths."
    return Finding("warning", "TooManyRoutes", f"Namespace/{snapshot.name}", message, fix)


def finding_of(route: Route, install: Install) -> Finding:
    name, edit = f"HTTPTrigger/{route.trigger}", f"kubectl edit -n {route.namespace} httptrigger/{route.trigger}"
    if route.winner_trigger:
        severity: Severity = "warning" if route.partial and route.problem == "RouteShadowed" else "error"
        winner = f"HTTPTrigger {route.winner_namespace}/{route.winner_trigger}"
        message, redacted = (_loss(route, install, who) for who in (winner, "a trigger in another namespace"))
        other = route.winner_namespace if route.winner_namespace != route.namespace else ""
        return Finding(
            severity,
            route.problem,
            name,
            message,
            f"Give one of them another path, host or method: {edit}",
            other,
            redacted,
        )
    message, advice = {
        "FunctionNotFound": (
            f"Its Function {route.detail} does not exist here, so it has no route."
            if route.detail
            else "It names no Function.",
            "Create the Function, or correct the reference",
        ),
        "InvalidRouteTemplate": (f"Its path {route.path[:200]} is not valid: {route.detail}.", "Correct the path"),
        "NoMethods": ("It lists no method, so it matches no request.", "Set spec.methods, such as [GET]"),
        "InvalidObject": (f"It cannot be understood: {route.detail}.", "Correct it"),
    }.get(route.problem, ("A later release of nsdash found a problem with it.", "Look at it"))
    return Finding("error", route.problem, name, message, f"{advice}: {edit}")


def _loss(route: Route, install: Install, winner: str) -> str:
    what, share = f"{route.host}{route.path[:200]}", "some" if route.partial else "all"
    relation = (
        "is also claimed by"
        if route.problem == "RouteConflict"
        else "is overlapped by"
        if route.partial
        else "is hidden by"
    )
    if install.orders_routes:
        return f"{what} {relation} {winner}, which takes {share} of its requests."
    return f"{what} {relation} {winner}. Before Fission 1.26 the winner is undefined, and can change at any time."
