"""A component's verdict: the one word that is shown for it everywhere.

The stored state says only whether the component is attached. An attached component that reports a problem must not be
shown as `ready`.
"""

from typing import Any

from django.db.models import Case, F, Q, QuerySet, Value, When

from controller.fission.services import SERVICES, ServiceName
from controller.models import ComponentStatus, State
from controller.models.records import depending_on
from nsdash.reading.scope import ScopedQueries

VERDICTS = ("ready", "warning", "error", "failed", "pending", "waiting", "unknown", "removed")
_TRIGGERS = [name for name, service in SERVICES.items() if service.trigger_account]
# How the names start of the components that stand for each of Fission's services.
COMPONENT_PREFIXES = {
    ServiceName.ROUTER: "router",
    ServiceName.EXECUTOR: "executor.",
    ServiceName.BUILDERMGR: "buildermgr.",
    ServiceName.STORAGESVC: "storagesvc",
    ServiceName.TENANT_CONTROLLER: "tenancy",
} | dict.fromkeys(_TRIGGERS, "fission.triggers")


def with_verdict(queries: ScopedQueries, statuses: QuerySet[ComponentStatus]) -> QuerySet[Any]:
    """Annotate each status with its `verdict`."""
    at_fault = Q(severity="error") | Q(broken__gt=0)
    for service in queries.control_plane.down:
        if service in COMPONENT_PREFIXES:
            at_fault |= depending_on([service], "namespace__") & Q(component__startswith=COMPONENT_PREFIXES[service])
    verdict = Case(
        When(~Q(state=State.READY), then=F("state")),
        When(at_fault, then=Value("error")),
        When(severity="warning", then=Value("warning")),
        When(~Q(reason=""), then=Value("waiting")),
        default=Value("unknown" if queries.is_stale else "ready"),
    )
    return statuses.annotate(verdict=verdict)
