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
    STATESTORE = "statestore"
    STATESTORE_CONSUMER = "mqtrigger-statestore"  # Its label is Kafka's. The label `messagequeue` tells them apart.
    STATESVC = "statesvc"
    WORKFLOW = "workflow"


class Feature(StrEnum):
    """An optional part of a service that every install has, by the value of Fission's chart that turns it on."""

    GATEWAY_API = "gatewayAPI.enabled"
    ASYNC = "asyncInvocation.enabled"
    WARM_PODS = "executor.provisionedConcurrency.enabled"


# The service that has each feature, and the variable that is true there while it is on.
FEATURE_SWITCHES = {
    Feature.GATEWAY_API: (ServiceName.ROUTER, "GATEWAY_API_ENABLED"),
    Feature.ASYNC: (ServiceName.ROUTER, "ASYNC_INVOCATION_ENABLED"),
    Feature.WARM_PODS: (ServiceName.EXECUTOR, "EXECUTOR_PROVISIONED_CONCURRENCY_ENABLED"),
}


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
    ServiceName.STATESTORE: ServiceInfo("async routes, workflows, topics and the state of functions fail"),
    ServiceName.STATESTORE_CONSUMER: ServiceInfo(
        "no statestore trigger consumes its topic", "fission-statestore-mqt", "statestore.enabled"
    ),
    ServiceName.STATESVC: ServiceInfo("no function can read or write its state", helm_value="functionState.enabled"),
    ServiceName.WORKFLOW: ServiceInfo("no workflow runs", "fission-workflow", "workflows.enabled"),
}

# Every install has these. The first that exists says which version and mode it is.
CORE = (ServiceName.EXECUTOR, ServiceName.ROUTER, ServiceName.BUILDERMGR, ServiceName.STORAGESVC)
