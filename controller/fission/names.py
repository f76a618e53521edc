"""Fission's own services, by the label `svc` that its chart gives them."""

from enum import StrEnum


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


# Every install has these. The first that exists says which version and mode it is.
CORE = (ServiceName.EXECUTOR, ServiceName.ROUTER, ServiceName.BUILDERMGR, ServiceName.STORAGESVC)
