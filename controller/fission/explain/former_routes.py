"""Says when a request stopped reaching the trigger that used to have it."""

from collections.abc import Iterator
from datetime import UTC

from controller.basics.text import short_list, utc
from controller.findings import Fix, Reason
from controller.fission.explain.facts import Facts, FormerMatch, NearMiss, Request
from controller.fission.explain.near_misses import MOST_MISSES
from controller.fission.routes.lookup import matching
from controller.fission.routes.rows import RouteRow


def former_matches(facts: Facts, request: Request, fitting: list[RouteRow], taken: RouteRow | None) -> list[NearMiss]:
    """`fitting` is all that match the request now, and `taken` the one that gets it."""
    return [*_given_up(facts, request, fitting, taken), *_outranked(facts, fitting, taken)]


def _given_up(facts: Facts, request: Request, fitting: list[RouteRow], taken: RouteRow | None) -> Iterator[NearMiss]:
    """The last trigger that had this request and was then changed or deleted, unless its tenant has replaced it."""
    still_there = {(each.namespace, each.trigger) for each in fitting}
    formers = [
        each
        for each in facts.former_routes(request.path)
        if each.route.host in request.hosts
        and request.method in each.route.methods
        and (each.route.namespace, each.route.trigger) not in still_there
    ]
    # Whatever stood behind the present winner never had this request, unless the winner came later.
    ranked = matching([*(each.route for each in formers), *([taken] if taken else [])], request.path).routes
    places = {id(route): place for place, route in enumerate(ranked)}
    for former in formers:
        route, gave_up_at = former.route, int(former.at.timestamp())
        if id(route) not in places:
            continue
        if taken and taken.namespace == route.namespace and (taken.path == route.path or taken.created >= gave_up_at):
            return
        if taken and places.get(id(taken), 0) < places[id(route)] and taken.created < gave_up_at:
            continue
        yield _of_former(former)
        return


def _of_former(former: FormerMatch) -> NearMiss:
    route, by = former.route, f" by {former.manager}" if former.manager else ""
    kind, verb = ("deleted", "Create it again") if former.deleted else ("changed", "Change it back")
    had = "had this request" if route.live else "was meant for this request"
    message = f"{route.title} {had} until it was {kind}{by} at {utc(former.at)}. {_what_it_was(route)}"
    command = f"nsdash history {route.namespace} --until {former.at.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
    fix = Fix(f"{verb}, if that was a mistake. This shows what led up to it", command)
    return NearMiss(kind, route.namespace, route.trigger, message, fix, former.at)


def _what_it_was(route: RouteRow) -> str:
    path = f"{'the prefix ' if route.prefix else ''}{route.host}{route.path}"
    was = f"It was for {', '.join(route.methods)} {path[:300]}, and named the Function {short_list(route.functions)}."
    if route.live:
        return was
    if not route.problem:
        return f"{was} By then Fission did not serve its namespace."
    missing = "Function" if route.problem == Reason.FUNCTION_NOT_FOUND else "alias or version"
    return f"{was} By then it had no route, because its {missing} was missing."


def _outranked(facts: Facts, fitting: list[RouteRow], taken: RouteRow | None) -> Iterator[NearMiss]:
    if taken is None or not taken.live:
        return
    winner = taken.title if facts.sees(taken.namespace) else "another tenant"
    others = [each for each in fitting if each.namespace != taken.namespace and facts.sees(each.namespace)]
    for route in others[:MOST_MISSES]:
        if route.live and (since := facts.losing_since(route)):
            what = f"{route.title} has been losing requests since {utc(since)}"
        elif fitting.index(route) < fitting.index(taken) and (since := facts.left_at(route.namespace)):
            what = f"{route.title} would come first, but its namespace left at {utc(since)}"
        else:
            continue
        fix = Fix(command=f"nsdash status {route.namespace}")
        yield NearMiss("outranked", route.namespace, route.trigger, f"{what}. This goes to {winner}.", fix, since)
        return
