"""Whether nsdash can see what happens to requests. It works without that, so these checks only ever warn."""

from controller.config import Config, Mode, TrafficSource
from controller.findings import Fix
from controller.fission.install import Install
from controller.fission.services import ServiceName
from controller.fission.traffic.fleet import NO_ROUTER, OVERFLOWED, TRAFFIC_IS_OFF
from controller.kube.client import KubeClient
from controller.kube.reviews import can_i
from controller.models import Cluster
from controller.models.cluster import TRAFFIC_NOT_READ
from controller.traffic.monitor import NO_POD_ACCESS, NOT_STORED
from nsdash.doctor.check import APPLY, Check


async def examine(client: KubeClient, config: Config, install: Install, stored: Cluster | None) -> list[Check]:
    if not install.found:
        return []
    return [*await _reading(client, config, stored), *pod_reuse(config, install)]


def pod_reuse(config: Config, install: Install) -> list[Check]:
    if install.mode != Mode.DYNAMIC or install.version.split(".")[:2] != ["1", "27"] or install.is_past_1_27:
        return []
    message = (
        "In dynamic mode, the router of Fission 1.27 reuses pods only in namespaces that its Helm values list. "
        "If you add a tenant by its label alone, every request to its poolmgr functions takes a new pod."
    )
    fix = Fix("Also add each such tenant to additionalFissionNamespaces, or set tenancy.mode to cluster.")
    return [Check("pod reuse", "warning", message, fix)]


async def _reading(client: KubeClient, config: Config, stored: Cluster | None) -> list[Check]:
    if config.traffic == TrafficSource.OFF:
        return [Check("traffic", "ok", TRAFFIC_IS_OFF)]
    namespace, warnings = config.fission_namespace, []
    problem = stored.traffic_problem if stored else ""
    if config.traffic == TrafficSource.PROXY and not await can_i(client, "get", "pods/proxy", namespace=namespace):
        message = f"nsdash may not get pods/proxy in {namespace}, so it cannot read Fission's metrics."
        advice = f"Grant `get pods/proxy` in {namespace}, or run nsdash in the cluster with NSDASH_TRAFFIC=direct."
        warnings.append((message, Fix(advice)))
        if "pods/proxy" in problem:  # The worker has met the same refusal.
            problem = ""
    if not await can_i(client, "get", "pods/log", namespace=namespace):
        message = f"nsdash may not get pods/log in {namespace}, so it cannot quote why a cold start fails."
        command = "nsdash manifests --executor-logs | kubectl apply -f -"
        warnings.append((message, Fix("Run `helm upgrade` with executorLogs=true, or without Helm", command)))
    if problem not in ("", TRAFFIC_NOT_READ, TRAFFIC_IS_OFF):
        warnings.append((problem, _fix_for(problem, namespace, config.traffic)))
    if not warnings:
        return [Check("traffic", "ok", "nsdash has the rights to read Fission's metrics and the executor's log.")]
    return [Check("traffic", "warning", message, fix) for message, fix in warnings]


def _fix_for(problem: str, namespace: str, source: TrafficSource) -> Fix:
    if problem == NO_POD_ACCESS:
        return Fix("Apply the RBAC of this version", APPLY)
    if problem == NOT_STORED:
        return Fix("Report the error in the worker's log as a bug in nsdash.")
    if problem == NO_ROUTER:
        return Fix("Start Fission's router", f"kubectl describe -n {namespace} deployment/router")
    for service in (ServiceName.ROUTER, ServiceName.EXECUTOR):
        if problem == OVERFLOWED.format(service=service):
            return Fix(
                command=f"kubectl set env -n {namespace} deployment/{service} OTEL_GO_X_CARDINALITY_LIMIT=100000"
            )
    if source == TrafficSource.PROXY:
        return Fix("Let the API server reach that pod's metrics port, or run nsdash in the cluster.")
    return Fix(
        "Let nsdash reach that pod's metrics port, and check the NetworkPolicies on the way. "
        "Outside the cluster's network, set NSDASH_TRAFFIC=proxy."
    )
