"""Fission's own services, by the label `svc` that its chart gives them."""

from enum import StrEnum
from typing import NamedTuple


class ServiceName(StrEnum):
    """Each tenant stores those that it depends on as bits in this order. So add new ones at the end."""

    ROUTER = "router"
    EXECUTOR = "executor"
    BUILDERMGR = "buildermgr"
    STORAGESVC = "storagesvc"
    TIMER = "timer"
    KUBEWATCHER = "kubewatcher"
    WEBHOOK = "webhook-service"
    TENANT_CONTROLLER = "tenantcontroller"
    CANARY = "canaryconfig"
    KAFKA = "mqtrigger"
    KEDA = "mqtrigger-keda"
    MCP = "mcp"


class ServiceInfo(NamedTuple):
    outage_effect: str  # Completes "Meanwhile, …".
    trigger_account: str = ""  # Its ServiceAccount, for a service that acts on triggers or canaries.
    helm_value: str = ""  # The value of Fission's chart that installs it, for a service that is optional.


SERVICES = {
    ServiceName.ROUTER: ServiceInfo("no request or trigger reaches any function"),
    ServiceName.EXECUTOR: ServiceInfo("no function can start a pod"),
    ServiceName.BUILDERMGR: ServiceInfo("no package is built"),
    ServiceName.STORAGESVC: ServiceInfo("no stored archive can be loaded or uploaded"),
    ServiceName.TIMER: ServiceInfo("no time trigger fires", "fission-timer"),
    ServiceName.KUBEWATCHER: ServiceInfo("no watch trigger fires", "fission-kubewatcher"),
    ServiceName.WEBHOOK: ServiceInfo("Fission's objects cannot be created or changed"),
    ServiceName.TENANT_CONTROLLER: ServiceInfo("no new tenant is served"),
    ServiceName.KAFKA: ServiceInfo("no Kafka trigger consumes its topic", "fission-kafka", "kafka.enabled"),
    ServiceName.KEDA: ServiceInfo(
        "no new or changed KEDA trigger gets a connector", "fission-keda", "mqt_keda.enabled"
    ),
    ServiceName.CANARY: ServiceInfo("no canary moves on", "fission-canaryconfig", "canaryDeployment.enabled"),
    ServiceName.MCP: ServiceInfo("no function can be called as a tool", helm_value="mcp.enabled"),
}

# Every install has these. The first that exists says which version and mode it is.
CORE = (ServiceName.EXECUTOR, ServiceName.ROUTER, ServiceName.BUILDERMGR, ServiceName.STORAGESVC)
