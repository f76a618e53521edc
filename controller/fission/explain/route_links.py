"""The links in front of an HTTPTrigger's function: its Ingress, the router's authentication, and its route."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from controller.findings import Fix, Reason
from controller.fission.explain.chain import chain
from controller.fission.explain.facts import Check, Facts, Request
from controller.fission.function_refs import FunctionRef
from controller.fission.judges.features import judge_async
from controller.fission.judges.function_verdicts import Link
from controller.fission.judges.gateways import HTTP_ROUTES_UNCHECKED, is_accepted, judge_gateway
from controller.fission.judges.ingresses import judge_ingress, router_should_have_made
from controller.fission.judges.routes import finding_of
from controller.fission.objects import HTTPTrigger
from controller.fission.related_objects import RouterIngress
from controller.fission.routes.rows import RouteRow
from controller.fission.services import ServiceName
from controller.fission.view import TenantView


def chain_of(facts: Facts, route: RouteRow, link: Check, request: Request | None = None) -> list[Check]:
    """All the links for an HTTPTrigger. `link` is the check of its route."""
    view = facts.view(route.namespace)
    trigger_links = [*_ingress(view, route, request), *_gateway(view, route), *authentication(view), link]
    if route.problem == Reason.FUNCTION_NOT_FOUND:
        missing = Check.failed(Link.FUNCTION, finding_of(route, view.install))
        return [*chain(facts, route.namespace, trigger_links, ()), missing]
    trigger = view.get(HTTPTrigger, route.trigger)
    refs = trigger.function_refs() if trigger else [FunctionRef(name) for name in route.functions]
    through = []
    if trigger and trigger.is_async:
        trigger_links.append(_queue(view, trigger))
        through.append(ServiceName.STATESTORE)
    return chain(facts, route.namespace, trigger_links, refs, trigger=trigger, routed=route.live, through=through)


def _queue(view: TenantView, trigger: HTTPTrigger) -> Check:
    if finding := judge_async(view, trigger):
        return Check.failed("async", finding)
    return Check("async", True, "The router queues the request and answers 202, whatever the function does later.")


def own_fault(view: TenantView, route: RouteRow) -> Check | None:
    """The failed check, if the router refuses the trigger. A missing function has a link of its own."""
    if route.problem and not route.winner_trigger and route.problem != Reason.FUNCTION_NOT_FOUND:
        return Check.failed("route", finding_of(route, view.install))
    return None


def of_winner(facts: Facts, route: RouteRow, rivals: Sequence[RouteRow], host: str) -> Check:
    """`rivals` are the other live routes that match the request."""
    if fault := own_fault(facts.view(route.namespace), route):
        return fault
    named = [each for each in rivals[:10] if facts.sees(each.namespace)]
    losers = [each for each in named if each.winner_trigger and (each.path == route.path or not each.partial)]
    if (owner := _owner_of_host(facts, [route, *losers], host)) and owner is not route:
        message = (
            f"{route.title} takes this request, although {host} is the Ingress host of {owner.title}. "
            "The router ignores that host, and only spec.host separates two triggers."
        )
        patch = f"""'{{"spec":{{"host":"{_bare(host)}"}}}}'"""
        command = f"kubectl patch -n {owner.namespace} httptrigger/{owner.trigger} --type merge -p {patch}"
        return Check("route", False, message, Fix(f"Set spec.host on {owner.title}", command))
    if rivals and not facts.install.orders_routes:
        other = named[0].title if named else "another"
        message = f"{route.title} matches. So does {other}, and before Fission 1.26 the winner is undefined."
        return Check("route", True, message, Fix("Give each trigger a path of its own."), verified=False)
    if loser := next((each for each in named if each.winner_trigger), None):
        return Check("route", True, f"{route.title} matches, and wins over {loser.title}.")
    return Check("route", True, f"{route.title} matches.")


def authentication(view: TenantView) -> list[Check]:
    if not view.control_plane.authenticates:
        return []
    message = "The router answers 401 to a request with no valid token, and nsdash does not check tokens."
    fix = Fix("Send `Authorization: Bearer` with a token from `fission token create`.")
    return [Check("authentication", True, message, fix, verified=False)]


def _owner_of_host(facts: Facts, routes: Sequence[RouteRow], host: str) -> RouteRow | None:
    """The first route that is meant for this host. The host goes into a command, so it must be a plain name."""
    bare = _bare(host)
    if not bare or not bare.replace(".", "").replace("-", "").isalnum():
        return None
    for route in routes:
        trigger = facts.view(route.namespace).get(HTTPTrigger, route.trigger)
        if route.host or (trigger and trigger.ingress and trigger.ingress[0] == bare):
            return route
    return None


def _ingress(view: TenantView, route: RouteRow, request: Request | None) -> Iterator[Check]:
    """The link for the trigger's Ingress. It fails only if the URL shows that the request comes through it."""
    trigger = view.get(HTTPTrigger, route.trigger)
    if trigger is None or trigger.ingress is None or trigger.refusal:
        return
    own_host, path = trigger.ingress
    host = request.host if request else ""
    comes_by_it = bool(host) and _covers(own_host, _bare(host))
    if finding := judge_ingress(view, trigger):
        check = Check.failed("ingress", finding)
        yield check if comes_by_it and own_host else replace(check, ok=True, verified=False)
    elif host and not comes_by_it:
        message = f"The trigger's Ingress is for {own_host}. A request for {host} must reach the router some other way."
        yield Check("ingress", True, message, Fix(f"Request it at {own_host}."), verified=False)
    elif request and not request.path.startswith(path):
        message = f"The Ingress is for {path}, so this request arrives only if the ingress controller rewrites it."
        yield Check("ingress", True, message, Fix("Give spec.ingressconfig.path the trigger's path."), verified=False)
    elif router_should_have_made(view, RouterIngress, trigger):
        yield Check("ingress", True, f"The router has made its Ingress, for {own_host}{path}.")
    else:
        yield Check("ingress", True, "nsdash has not seen the trigger's Ingress.", verified=False)


def _gateway(view: TenantView, route: RouteRow) -> Iterator[Check]:
    """It is never broken, since nsdash cannot tell whether the request comes through a Gateway."""
    trigger = view.get(HTTPTrigger, route.trigger)
    if trigger is None or not trigger.http_route or trigger.refusal:
        return
    if finding := judge_gateway(view, trigger):
        yield replace(Check.failed("gateway", finding), ok=True, verified=False)
    elif is_accepted(view, trigger):
        yield Check("gateway", True, f"A Gateway has accepted its HTTPRoute, for {trigger.http_route}.")
    else:
        yield Check("gateway", True, HTTP_ROUTES_UNCHECKED.message, verified=False)


def _covers(pattern: str, host: str) -> bool:
    """As an Ingress rule does: no host means any, and * stands for one label."""
    return pattern in ("", host, f"*.{host.partition('.')[2]}")


def _bare(host: str) -> str:
    return host.partition(":")[0].lower()
