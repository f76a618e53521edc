"""Whether the router can make the HTTPRoute that a trigger asks for. nsdash reads no HTTPRoute and no Gateway.

As for an Ingress, the finding is a warning, since the trigger still answers at the router.
"""

from controller.findings import Finding, Fix, Reason, Unchecked
from controller.fission.objects import HTTPTrigger
from controller.fission.view import TenantView

HTTP_ROUTES_UNCHECKED = Unchecked(
    "HTTPRoutes",
    "nsdash does not read HTTPRoutes. A trigger of the same name in another namespace can take or delete one.",
    Fix("See whether the Gateway has accepted it, with `kubectl describe httproute` in Fission's namespace."),
)


def judge_gateway(view: TenantView, trigger: HTTPTrigger) -> Finding | None:
    if not (trigger.gateway and view.control_plane.refuses_gateways) or trigger.refusal:
        return None
    message = (
        "spec.routeConfig.provider is gateway, and Fission has that provider turned off. "
        "So the router makes no HTTPRoute, and requests from outside do not arrive."
    )
    fix = Fix("Set Fission's Helm value gatewayAPI.enabled=true, or use the provider ingress.")
    return Finding("warning", Reason.HTTP_ROUTE_NOT_FOUND, trigger.title, message, fix)
