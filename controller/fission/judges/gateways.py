"""The HTTPRoute that the router makes for a trigger. nsdash reads no Gateway, but only what one wrote on the route.

As for an Ingress, the findings are warnings, since the trigger still answers at the router.
"""

from dataclasses import replace

from controller.findings import Finding, Fix, Reason, Unchecked
from controller.fission.judges.common_findings import kubectl, logs_of
from controller.fission.judges.ingresses import router_should_have_made
from controller.fission.objects import HTTPTrigger
from controller.fission.related_objects import RouterHTTPRoute
from controller.fission.services import Feature, ServiceName
from controller.fission.view import TenantView

HTTP_ROUTES_UNCHECKED = Unchecked(
    "HTTPRoutes",
    "nsdash has not seen a Gateway accept the HTTPRoute of every trigger that asks for one.",
    Fix("See what became of it, with `kubectl describe httproute` in Fission's namespace."),
)
_LOST = "so requests from outside do not arrive"


def judge_gateway(view: TenantView, trigger: HTTPTrigger) -> Finding | None:
    if trigger.http_route is None or trigger.refusal:
        return None
    route = _route_of(view, trigger)
    if view.control_plane.has_turned_off(Feature.GATEWAY_API):
        message = (
            "spec.routeConfig.provider is gateway, and Fission has that provider turned off. "
            "So the router makes no HTTPRoute, and requests from outside do not arrive."
        )
        fix = Fix(f"Set Fission's Helm value {Feature.GATEWAY_API}=true, or use the provider ingress.")
    elif not router_should_have_made(view, RouterHTTPRoute, trigger):
        return None
    elif not view.watches(RouterHTTPRoute):
        message = f"The cluster has no HTTPRoute kind, so the router can make none for {trigger.http_route}."
        fix = Fix("Install the Gateway API's CRDs and restart the router, or use the provider ingress.")
    elif route is None:
        message = f"The router has no HTTPRoute for {trigger.http_route}, {_LOST}."
        advice = (
            "Give the HTTPTrigger a name that no other namespace uses, since any trigger of its name deletes the "
            "HTTPRoute. If the name is unique already, read the router's log"
        )
        fix = replace(logs_of(view, ServiceName.ROUTER), advice=advice)
    elif route.rule != trigger.http_route:  # What it has instead is another tenant's, so that is not quoted.
        message = (
            f"The HTTPRoute {trigger.name} has no rule for {trigger.http_route}, {_LOST}. "
            "A trigger of the same name in another namespace takes it whenever that one changes."
        )
        fix = Fix("Create the trigger again under a name that no other namespace uses.")
    elif route.refusal and not route.is_accepted:
        message = f"The Gateway refuses the HTTPRoute {trigger.name} as {route.refusal}, {_LOST}."
        fix = Fix("Correct spec.routeConfig, or the Gateway's listeners. See why", kubectl("describe", route))
    else:
        return None
    return Finding("warning", Reason.HTTP_ROUTE_NOT_FOUND, trigger.title, message, fix)


def is_accepted(view: TenantView, trigger: HTTPTrigger) -> bool:
    route = _route_of(view, trigger)
    return route is not None and route.is_accepted and route.rule == trigger.http_route


def _route_of(view: TenantView, trigger: HTTPTrigger) -> RouterHTTPRoute | None:
    return view.get(RouterHTTPRoute, trigger.name, view.config.fission_namespace)
