"""Whether one function can answer a request."""

import json
from collections import defaultdict
from dataclasses import dataclass, replace

from controller.components import tokens
from controller.components.contract import Finding
from controller.components.fission import Readiness, invalid, kubectl, name_of, not_found, readiness, referred
from controller.components.snapshot import Snapshot
from controller.fission.install import YES
from controller.fission.workloads import KEY_SCHEME
from controller.kube.projection import Projection

EXECUTORS = ("poolmgr", "newdeploy", "container")
POOL_STARTUP = 300  # As long as the executor waits for a warm pod.


@dataclass(frozen=True)
class Verdict:
    state: str  # serving, idle, starting, broken or unknown
    message: str
    link: str = "workload"  # The link of the chain that decided it.
    address: str = ""
    findings: tuple[Finding, ...] = ()
    recheck_in: float | None = None


class Workloads:
    """A snapshot's workloads by the UID of their owner. Names are never matched: they get reused."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._homes: dict[str, defaultdict[tuple[str, str], list[Projection]]] = {}

    def of(self, kind: str, owner: Projection, executor: str) -> list[Projection]:
        home = self._snapshot.install.function_home(self._snapshot.config, owner["namespace"])
        if home not in self._homes:
            index = self._homes[home] = defaultdict(list)
            for each in (w for k in ("Deployment", "Service", "Pod") for w in self._snapshot.all(k, home)):
                for uid in {each["function"], each["environment"]}:
                    index[each["kind"], uid].append(each)
        return [each for each in self._homes[home][kind, owner["uid"]] if each["executor"] == executor]


def judge_function(snapshot: Snapshot, function: Projection, workloads: Workloads) -> Verdict:
    executor = function["executor"]
    if function.get("invalid"):
        return _broken("function", invalid(function))
    if executor not in EXECUTORS:
        return _broken("function", invalid(function, f"ExecutorType {executor} is not one of {', '.join(EXECUTORS)}"))
    if executor == "container":
        if function["ports"] != [1]:
            return _broken(
                "function", invalid(function, "its podspec needs exactly one container with exactly one port")
            )
        return _own_deployment(snapshot, function, workloads)
    environment, package = (referred(snapshot, kind, function) for kind in ("Environment", "Package"))
    if not environment or not package:
        absent = [kind for kind, found in (("Environment", environment), ("Package", package)) if not found]
        return _broken(absent[0].lower(), *(not_found(kind, function) for kind in absent))
    # buildermgr reports the build itself; here it only decides the function's state.
    if package["status"] == "failed":
        message = f"The build of {name_of(package)} failed."
        if package["namespace"] != snapshot.name:  # There, buildermgr reports it to that tenant only.
            return _broken(
                "package",
                Finding("error", "PackageBuildFailed", name_of(function), message, "Ask the Package's owner."),
            )
        return Verdict("broken", message, "package")
    if package["status"] in ("pending", "running"):
        return Verdict("starting", f"The build of {name_of(package)} is {package['status']}.", "package")
    if executor == "poolmgr":
        return _pooled(snapshot, function, environment, workloads)
    return _own_deployment(snapshot, function, workloads)


def _pooled(snapshot: Snapshot, function: Projection, environment: Projection, workloads: Workloads) -> Verdict:
    pods = workloads.of("Pod", environment, "poolmgr")
    for pod in (*workloads.of("Pod", function, "poolmgr"), *pods):  # A pool may be in another namespace.
        if pod["ready"] and pod["specialised"] and pod["function"] == function["uid"]:
            if environment["namespace"] != snapshot.name:
                return Verdict("serving", "On a pod of its Environment's namespace.")
            return Verdict("serving", f"On pod {pod['name']}.", address=pod["address"])
    warm = [pod for pod in pods if not pod["specialised"]]
    if environment["namespace"] == snapshot.name and (stale := tokens.of_pool(snapshot, warm).findings):
        return _broken("workload", *stale)
    deployments = workloads.of("Deployment", environment, "poolmgr")
    if locked_out := _locked_out(snapshot, deployments):
        pool = locked_out
    elif environment["poolsize"] <= 0:
        pool = Readiness(
            "broken", "its poolsize is 0", fix=f"Set spec.poolsize to 1 or more: {kubectl('edit', environment)}"
        )
    elif any(pod["ready"] for pod in warm):
        pool = Readiness("ready")
    else:
        pool = readiness(snapshot, environment, deployments, warm, POOL_STARTUP, "executor")
    if pool.state == "ready":
        return Verdict("idle", "A warm pod is ready for its next request.")
    if environment["namespace"] != snapshot.name:  # Its workloads are another tenant's business.
        pool = replace(pool, cause="no pod of its Environment is ready", fix="Ask the Environment's owner.")
    return _not_ready(pool, "PoolUnavailable", environment, "Its pool cannot serve")


def _locked_out(snapshot: Snapshot, deployments: list[Projection]) -> Readiness | None:
    """A request can make the executor start a pool before the namespace is a tenant, and it never mends that one."""
    unkeyed = next((each for each in deployments if each.get("unkeyed")), None)
    conditions = (condition for tenant in snapshot.all("FissionTenant") for condition in tenant["conditions"])
    has_key = any((each["type"], each["status"]) == ("AuthKeyProvisioned", "True") for each in conditions)
    if not (unkeyed and has_key and snapshot.install.has_tenants):
        return None
    patch = json.dumps({"spec": {"template": {"metadata": {"annotations": {KEY_SCHEME: "namespace"}}}}})
    cause = "it was made before the namespace became a tenant, so its new pods refuse the executor's signature"
    return Readiness("broken", cause, fix=f"{kubectl('patch', unkeyed)} -p '{patch}'")


def _own_deployment(snapshot: Snapshot, function: Projection, workloads: Workloads) -> Verdict:
    deployments, services, pods = (
        workloads.of(k, function, function["executor"]) for k in ("Deployment", "Service", "Pod")
    )
    address = f"{services[0]['name']}.{services[0]['namespace']}" if services else ""
    at_rest = bool(deployments) and not function["minScale"] and not any(each["wanted"] for each in deployments)
    state = Readiness("ready")
    if not at_rest:
        state = readiness(snapshot, function, deployments, pods, function["startup"], "executor")
    if state.state == "ready" and not services:
        logs = f"kubectl logs -n {snapshot.config.fission_namespace} deployment/executor"
        state = Readiness("broken" if snapshot.served == YES else "unknown", "it has no Service", fix=logs)
    if state.state != "ready":
        return _not_ready(state, "WorkloadUnavailable", function, "It cannot serve")
    if at_rest:
        return Verdict("idle", "Scaled to zero; its next request starts it.", address=address)
    available = sum(each["available"] for each in deployments)
    message = f"{available} of {max(available, function['minScale'])} replicas are ready."
    if available >= function["minScale"]:
        return Verdict("serving", message, address=address)
    left = max(each["since"] for each in deployments) + function["startup"] - snapshot.now
    if left > 0:
        return Verdict("serving", message, address=address, recheck_in=left + 0.1)
    degraded = Finding(
        "warning", "WorkloadUnavailable", name_of(function), f"Only {message}", kubectl("describe", deployments[0])
    )
    return Verdict("serving", message, address=address, findings=(degraded,))


def _not_ready(state: Readiness, reason: str, subject: Projection, what: str) -> Verdict:
    if state.state == "broken":
        return _broken("workload", Finding("error", reason, name_of(subject), f"{what}: {state.cause}.", state.fix))
    return Verdict(state.state, f"{state.cause[0].upper()}{state.cause[1:]}.", recheck_in=state.recheck_in)


def _broken(link: str, *findings: Finding) -> Verdict:
    return Verdict("broken", findings[0].message, link, findings=findings)
