"""Reports what the cluster-wide route table says about this namespace's triggers."""

from controller.components.contract import Finding, Result, Severity
from controller.components.fission import Judge
from controller.components.snapshot import Snapshot
from controller.fission.install import Install
from controller.models import Route
from controller.text import counted


class Router(Judge):
    name, account = "router", "fission-router"
    needs = ("watch httptriggers.fission.io", "watch functions.fission.io")

    def judge(self, snapshot: Snapshot) -> Result:
        routes = snapshot.routes
        findings = [finding_of(route, snapshot.install) for route in routes if route.problem]
        live = sum(route.live for route in routes)
        return Result(
            findings, f"{live} of {counted(len(routes), 'trigger')} in the route table." if routes else "No triggers."
        )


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
    }[route.problem]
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
