"""Finds the trigger that a request reaches."""

import re
from dataclasses import replace
from urllib.parse import unquote

from controller.basics.text import storable
from controller.findings import Fix
from controller.fission.explain import fission_link, route_links, router_urls
from controller.fission.explain.facts import Check, Explanation, Facts, NearMiss, Request
from controller.fission.explain.former_routes import former_matches
from controller.fission.explain.near_misses import MOST_MISSES, near_misses
from controller.fission.explain.objects import names_an_object
from controller.fission.judges.common_findings import may_not_read
from controller.fission.objects import HTTPTrigger
from controller.fission.routes.lookup import matching
from controller.fission.routes.rows import RouteRow

_BAD_ESCAPE = re.compile(r"%(?![0-9A-Fa-f]{2})")


def explain_request(facts: Facts, method: str, host: str, path: str) -> Explanation:
    """`path` is as it is sent. The router matches it once its escapes are decoded."""
    path = "/" + path.partition("?")[0].removeprefix("/")
    if _BAD_ESCAPE.search(path):
        message = "The path has a % with no two hex digits after it, so the router answers 400."
        return Explanation(None, [Check("route", False, message, Fix("Write %25 for a percent sign."))])
    hosts = {host, ""}
    if not facts.install.is_at_least(1, 27):  # Then the router ignores the port.
        hosts.add(host.rpartition(":")[0])
    request = Request(method.strip().upper() or "GET", host, storable(unquote(path), len(path)), frozenset(hosts))

    if router_urls.is_internal(facts, request):
        return Explanation(None, router_urls.links_for(facts, request) or _no_route(facts, request, []))

    matches = matching(facts.routes(request.path, hosts), request.path)
    fitting = [route for route in matches.routes if request.method in route.methods]
    live = [route for route in fitting if route.live]
    route = live[0] if live else _intended_route(facts, fitting)
    past = former_matches(facts, request, fitting, route)
    misses = [*past, *near_misses(facts, request, matches.routes, route)]

    if route and facts.sees(route.namespace):
        checks = route_links.chain_of(facts, route, route_links.of_winner(facts, route, live[1:], host), request)
    elif route:
        taken = Check(
            "route", False, "A trigger in another namespace takes this request.", Fix("Use another path or host.")
        )
        route, checks = None, [*fission_link.for_router(facts.view("")), taken]
    else:
        checks = router_urls.links_for(facts, request) or _no_route(facts, request, misses)
    if past:
        checks = [_with_former_match(past[0], check) if check.name == "route" else check for check in checks]
    if route and route.live and (meant := _fallen_from(fitting[: fitting.index(route)], misses)):
        checks = [_with_fallback_note(meant, check) if check.name == "route" else check for check in checks]
    if matches.untried:
        checks = [_with_untried_note(check) if check.name == "route" else check for check in checks]
    return Explanation(route, checks, misses)


def _intended_route(facts: Facts, fitting: list[RouteRow]) -> RouteRow | None:
    """With no live route, a managed tenant's own trigger is still the one that was meant."""
    visible = [route for route in fitting if facts.sees(route.namespace)]
    return next((route for route in visible[:MOST_MISSES] if facts.standing(route.namespace)), None)


def _no_route(facts: Facts, request: Request, misses: list[NearMiss]) -> list[Check]:
    view = facts.view("")
    if unreadable := view.unreadable(HTTPTrigger):
        message = f"{may_not_read(unreadable)}, so it cannot tell where {request} goes."
        link = Check("route", False, message, Fix("See what nsdash lacks", "nsdash doctor"), verified=False)
    elif misses:
        link = Check("route", False, f"No route matches {request}. {misses[0].message}", misses[0].fix)
    else:
        hint = (
            " To explain an object of that name, give its namespace with -n."
            if names_an_object(request.path[1:])
            else ""
        )
        link = Check("route", False, f"No route matches {request}.", Fix(f"Create an HTTPTrigger for it.{hint}"))
    # From 1.27 the router checks the token before it looks for a route, so its caller may see 401 and not 404.
    checks_first = facts.install.is_at_least(1, 27) and not router_urls.is_internal(facts, request)
    return [*fission_link.for_router(view), *(route_links.authentication(view) if checks_first else ()), link]


def _with_former_match(former: NearMiss, check: Check) -> Check:
    return check if former.message in check.message else replace(check, message=f"{check.message} {former.message}")


def _fallen_from(ahead: list[RouteRow], misses: list[NearMiss]) -> NearMiss | None:
    """The trigger that would have this request, had it not been deleted or changed, or lost its route."""
    unrouted = {(each.namespace, each.trigger) for each in ahead}
    return next(
        (each for each in misses if each.kind in ("deleted", "changed") or (each.namespace, each.trigger) in unrouted),
        None,
    )


def _with_fallback_note(meant: NearMiss, check: Check) -> Check:
    """The link is not broken, since deleting a trigger is also how a URL is handed over, or given back."""
    if not check.ok:
        return check
    doubt = "So another trigger answers in its place, and nsdash cannot tell whether that is intended."
    message = f"{_with_former_match(meant, check).message} {doubt}"
    return replace(check, message=message, fix=meant.fix, verified=False)


def _with_untried_note(check: Check) -> Check:
    doubt = "Some triggers are too many or too costly to try, and one of those may take this request."
    return replace(check, message=f"{check.message} {doubt}", verified=False)
