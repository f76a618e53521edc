"""The Ingress that the router makes for a trigger. Only the object is judged, and no ingress controller.

These are warnings, since the trigger still answers at the router and nsdash cannot tell how callers come.
"""

from dataclasses import replace

from controller.findings import Finding, Fix, Reason
from controller.fission.install import Served
from controller.fission.judges.common_findings import kubectl, logs_of
from controller.fission.judges.readiness import CREATION_GRACE_SECONDS
from controller.fission.objects import HTTPTrigger
from controller.fission.related_objects import RouterIngress, Rule
from controller.fission.services import ServiceName
from controller.fission.view import TenantView
from controller.kube.kinds import KubeObject


def judge_ingress(view: TenantView, trigger: HTTPTrigger) -> Finding | None:
    if trigger.ingress is None or trigger.refusal:
        return None
    host, path = trigger.ingress
    if "{" in path:
        stem = path.partition("{")[0]
        message = (
            f"The HTTPTrigger's Ingress has the path {path[:200]}. An ingress controller does not know "
            "the router's templates, so real paths never reach the router."
        )
        fix = Fix(f"Set spec.ingressconfig.host, and its path to {stem[:200]}", kubectl("edit", trigger))
        return Finding("warning", Reason.INGRESS_PATH_IS_TEMPLATE, trigger.title, message, fix)
    if not router_should_have_made(view, RouterIngress, trigger):
        return None
    ingress = view.get(RouterIngress, trigger.name, view.config.fission_namespace)
    if ingress is None:
        message = f"The router has made no Ingress for {host}{path[:200]}, so requests from outside do not arrive."
        advice = (
            "Give the HTTPTrigger a name that no other namespace uses, since triggers of one name share an Ingress. "
            "If the name is unique already, read the router's log"
        )
        fix = replace(logs_of(view, ServiceName.ROUTER), advice=advice)
        return Finding("warning", Reason.INGRESS_NOT_FOUND, trigger.title, message, fix)
    if Rule(host, path) not in ingress.rules:
        message = (
            f"The Ingress {trigger.name} has no rule for {host}{path[:200]}, so requests from outside do not arrive."
        )
        if ingress.tenant not in ("", view.name):
            message += " A trigger of the same name in another namespace has taken it."
        fix = Fix("Create the trigger again under a name that no other namespace uses.")
        return Finding("warning", Reason.INGRESS_NOT_FOUND, trigger.title, message, fix)
    return None


def router_should_have_made(view: TenantView, kind: type[KubeObject], trigger: HTTPTrigger) -> bool:
    """True if the router should have made the trigger's Ingress or HTTPRoute by now, and nsdash would see it."""
    return (
        not view.unreadable(kind)
        and view.served == Served.YES
        and not view.control_plane.is_down(ServiceName.ROUTER)
        and view.now >= trigger.created + CREATION_GRACE_SECONDS
    )
