"""Puts into words what the cluster-wide route table says of one tenant's triggers."""

from controller.basics.text import pluralize
from controller.findings import Finding, Fix, Reason, Result, Severity, soonest
from controller.fission.install import Install
from controller.fission.judges.common_findings import may_not_read
from controller.fission.judges.features import judge_async
from controller.fission.judges.gateways import HTTP_ROUTES_UNCHECKED, is_accepted, judge_gateway
from controller.fission.judges.ingresses import judge_ingress
from controller.fission.judges.readiness import CREATION_GRACE_SECONDS, RECHECK_MARGIN_SECONDS
from controller.fission.objects import HTTPTrigger
from controller.fission.routes.limits import LIMITS_SENTENCE, MOST_ROUTES
from controller.fission.routes.parsing import ParsedRoute, Routed, read
from controller.fission.routes.rows import RouteRow
from controller.fission.view import TenantView


def judge_routes(view: TenantView) -> Result:
    if unreadable := view.unreadable(HTTPTrigger):
        return Result(message=f"{may_not_read(unreadable)}.")
    routes, triggers = view.routes, view.count(HTTPTrigger)
    if not triggers:
        return Result(message="No triggers.", idle=True)
    findings = [finding_of(route, view.install) for route in routes.with_problems]
    unchecked = max(routes.unchecked, triggers - MOST_ROUTES)
    if unchecked:
        findings.insert(0, _past_the_limit(view, unchecked))
    message = f"{routes.live:,} of {pluralize(triggers, 'trigger')} in the route table."
    if triggers > routes.stored:
        message += f" {triggers - routes.stored:,} are still being read."
    with_more = [each for each in view.all(HTTPTrigger) if each.ingress or each.http_route or each.is_async]
    judges = (judge_ingress, judge_gateway, judge_async)
    findings += [finding for each in with_more for judge in judges if (finding := judge(view, each))]
    waits = [each.created + CREATION_GRACE_SECONDS - view.now for each in with_more]
    recheck_in = soonest(wait + RECHECK_MARGIN_SECONDS for wait in waits if wait > 0)
    in_doubt = any(each.http_route and not (judge_gateway(view, each) or is_accepted(view, each)) for each in with_more)
    return Result(findings, message, recheck_in=recheck_in, unchecked=[HTTP_ROUTES_UNCHECKED] if in_doubt else [])


def read_routes(view: TenantView, routed: Routed) -> list[ParsedRoute]:
    """The tenant's triggers as routes, for `scan` and `check`, which build a route table of their own."""
    return list(read(view.all(HTTPTrigger), view.targets, view.install, routed, {}))


def finding_of(route: RouteRow, install: Install) -> Finding:
    """The finding for a route that the router refuses, or that loses requests to another route."""
    title = f"HTTPTrigger/{route.trigger}"
    edit = f"kubectl edit -n {route.namespace} httptrigger/{route.trigger}"
    if not route.winner_trigger:
        message, advice = _why_unrouted(route)
        return Finding("error", route.problem, title, message, Fix(advice, edit))
    return Finding(
        _severity(route),
        route.problem,
        title,
        _loss(route, install, f"HTTPTrigger {route.winner_namespace}/{route.winner_trigger}"),
        Fix("Give one of the two HTTPTriggers another path, host or method", edit),
        other=route.winner_namespace if route.winner_namespace != route.namespace else "",
        redacted=_loss(route, install, "a trigger in another namespace"),
    )


def finding_of_winner(winner: RouteRow, loser: RouteRow, install: Install) -> Finding:
    """The finding for a trigger that would win a conflict, which `check` reports before the trigger is applied."""

    def in_words(whose: str) -> str:
        taken = f"{'some' if loser.partial else 'all'} of the requests of {whose}"
        verb = "would take" if install.orders_routes else "could at any time take"
        return f"{winner.host}{winner.path[:200]} {verb} {taken}."

    return Finding(
        _severity(loser),
        loser.problem,
        f"HTTPTrigger/{winner.trigger}",
        in_words(loser.title),
        Fix("Give this HTTPTrigger another path, host or method."),
        other=loser.namespace,
        redacted=in_words("a trigger in another namespace"),
    )


def _severity(loser: RouteRow) -> Severity:
    return "warning" if loser.partial and loser.problem == Reason.ROUTE_SHADOWED else "error"


def _why_unrouted(route: RouteRow) -> tuple[str, str]:
    """The message and the advice for a trigger that the router refuses."""
    field = "spec.prefix" if route.prefix else "spec.relativeurl"
    match route.problem:
        case Reason.FUNCTION_NOT_FOUND:
            named = f"the Function {route.detail}, which does not exist" if route.detail else "no Function"
            message = f"spec.functionref names {named}, so the HTTPTrigger has no route."
            return message, "Create the Function, or correct spec.functionref"
        case Reason.INVALID_ROUTE_TEMPLATE:
            return f"The path {route.path[:200]} in {field} is not valid: {route.detail}.", f"Correct {field}"
        case Reason.VERSION_NOT_FOUND:
            return (
                f"{route.detail}, so the HTTPTrigger has no route.",
                "Create the alias or version, or correct spec.functionref",
            )
        case Reason.ROUTE_NOT_ADMITTED:
            return (
                f"Fission's router gave the HTTPTrigger no route, with the condition {route.detail}.",
                "Correct the field that the condition names",
            )
        case Reason.CRASHES_ROUTER:
            message = f"{field} is {route.path[:200]}. Its capturing group crashes this router for every tenant."
            return message, "Write (?:…) for (…), or upgrade Fission to 1.27"
        case Reason.NO_METHODS:
            return "spec.methods is empty, so the HTTPTrigger matches no request.", "Set spec.methods, such as to [GET]"
        case _:  # Reason.INVALID_OBJECT is the only other problem that `routes.parsing` gives.
            return f"The HTTPTrigger is not valid: {route.detail}.", "Give that field a value that Fission's CRD allows"


def _loss(route: RouteRow, install: Install, winner: str) -> str:
    if route.problem == Reason.ROUTE_CONFLICT:
        relation = "is also claimed by"
    elif route.partial:
        relation = "is overlapped by"
    else:
        relation = "is hidden by"
    loss = f"{route.host}{route.path[:200]} {relation} {winner}"
    if install.orders_routes:
        return f"{loss}, which takes {'some' if route.partial else 'all'} of its requests."
    return f"{loss}. Before Fission 1.26 the winner is undefined, and can change at any time."


def _past_the_limit(view: TenantView, unchecked: int) -> Finding:
    message = f"nsdash does not check {pluralize(unchecked, 'trigger')} here for conflicts. {LIMITS_SENTENCE}"
    fix = Fix("Use fewer or simpler triggers: one prefix or template can stand for many paths.")
    return Finding("warning", Reason.TOO_MANY_ROUTES, view.title, message, fix)
