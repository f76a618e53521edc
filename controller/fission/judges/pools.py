"""A poolmgr function runs on a pod that is taken from its Environment's pool at the first request."""

import json
from collections.abc import Iterator
from dataclasses import replace

from controller.findings import Finding, Fix, Reason
from controller.fission.judges.common_findings import kubectl, may_not_read
from controller.fission.judges.function_verdicts import (
    FunctionState,
    FunctionVerdict,
    Link,
    Workloads,
    broken,
    not_ready,
    with_stuck_rollout,
)
from controller.fission.judges.readiness import READY, Readiness, Stage, logged_error, readiness, stuck_cause
from controller.fission.objects import Environment, Executor, FissionTenant, Function, Package
from controller.fission.pods import advice_for
from controller.fission.services import ServiceName
from controller.fission.view import TenantView
from controller.fission.workloads import KEY_SCHEME, Deployment, Pod

POOL_STARTUP = 300  # As long as the executor waits for a warm pod.
# Has the executor sign its calls to a pool's pods with their tenant's key.
KEY_PATCH = json.dumps({"spec": {"template": {"metadata": {"annotations": {KEY_SCHEME: "namespace"}}}}})


def judge_pooled(
    view: TenantView, function: Function, environment: Environment, package: Package, workloads: Workloads
) -> FunctionVerdict:
    own_pool = environment.namespace == view.name  # Another tenant's workloads are not this one's to see.
    pods = workloads.of(Pod, environment, Executor.POOLMGR)
    for pod in (*workloads.of(Pod, function, Executor.POOLMGR), *pods):
        if pod.ready and pod.specialised and pod.runs(function):
            if own_pool:
                empty = tuple(_pool_not_refilled(environment, pods, workloads))
                return FunctionVerdict(
                    FunctionState.SERVING, f"On pod {pod.name}.", address=pod.address, findings=empty
                )
            return FunctionVerdict(FunctionState.SERVING, "On a pod of its Environment's namespace.")
    if own_pool and (stale := workloads.stale_tokens.get(environment.uid)):
        return broken(Link.WORKLOAD, *stale.findings)

    deployments = workloads.of(Deployment, environment, Executor.POOLMGR)
    image = next((each.image for each in deployments if _is_image_of(package, each.image)), "")
    deployments = [each for each in deployments if each.image == image]
    warm = [pod for pod in pods if not pod.specialised and pod.image == image]
    if package.oci and not image and environment.poolsize <= 0:
        return FunctionVerdict(FunctionState.UNKNOWN, "The Package's image gets its own pool at the first request.")
    pool = _pool(view, environment, deployments, warm, has_size=bool(image) or environment.poolsize > 0)
    subject = package if image else environment
    if pool.stage == Stage.READY:
        lost = tuple(_failed_pod(function, pods)) if own_pool else ()
        idle = FunctionVerdict(FunctionState.IDLE, "A warm pod is ready for its next request.", findings=lost)
        return with_stuck_rollout(
            idle, subject, stuck_cause(deployments[0], warm) if own_pool and deployments else None
        )
    if not own_pool and pool.stage != Stage.UNKNOWN:
        pool = replace(
            pool,
            cause=f"no pod of Environment {environment.name} is ready",
            fix=Fix(f"Ask the owner of the namespace {environment.namespace} to repair the Environment's pool."),
        )
    return not_ready(
        pool, Reason.POOL_UNAVAILABLE, subject, f"The pool of {subject.kind.api_kind} {subject.name} cannot serve"
    )


def _pool_not_refilled(environment: Environment, pods: list[Pod], workloads: Workloads) -> Iterator[Finding]:
    """A warning if the pool is empty and stays so. A function that has a pod answers until it needs another."""
    if any(pod.ready and not pod.specialised for pod in pods):
        return
    warm = [pod for pod in pods if not pod.specialised]
    for pool in workloads.of(Deployment, environment, Executor.POOLMGR):
        if stuck := stuck_cause(pool, warm):
            message = (
                f"The pool of Environment {environment.name} is empty, so a request that needs a new pod will fail: "
                f"{stuck.cause}."
            )
            yield Finding("warning", Reason.POOL_UNAVAILABLE, environment.title, message, stuck.fix)
            return


def _failed_pod(function: Function, pods: list[Pod]) -> Iterator[Finding]:
    """A warning if the function's specialised pod has failed. The next request gets a new pod, which may fail too."""
    pod = next((each for each in pods if each.runs(function) and each.trouble and not each.deleting), None)
    if pod:
        fix = Fix(advice_for(pod.trouble), kubectl("describe", pod))
        yield Finding(
            "warning", Reason.WORKLOAD_UNAVAILABLE, function.title, f"The Function's pod {pod.name} {pod.cause}.", fix
        )


def _is_image_of(package: Package, reference: str) -> bool:
    """Fission adds the digest, if the Package has one."""
    return bool(package.image) and package.image in (reference, reference.partition("@")[0])


def _pool(
    view: TenantView, environment: Environment, deployments: list[Deployment], warm: list[Pod], *, has_size: bool
) -> Readiness:
    if locked_out := _pool_without_key(view, deployments):
        return locked_out
    if not has_size:
        fix = Fix("Set spec.poolsize to 1 or more", kubectl("edit", environment))
        return Readiness(Stage.BROKEN, "spec.poolsize is 0", fix=fix)
    if any(pod.ready for pod in warm):
        return READY
    if unreadable := view.unreadable(Deployment):
        return Readiness(Stage.UNKNOWN, may_not_read(unreadable))
    pool = readiness(view, environment, deployments, warm, startup=POOL_STARTUP, made_by=ServiceName.EXECUTOR)
    if pool.stage == Stage.BROKEN and not deployments and not logged_error(view, environment):
        # While the executor remembers a pool, a change to the Environment only updates the Deployment, which fails.
        restart = f"kubectl rollout restart -n {view.config.fission_namespace} deployment/{ServiceName.EXECUTOR}"
        advice = (
            "Restart the executor, which creates missing pools when it starts. Every tenant's cold starts wait for it"
        )
        return replace(pool, fix=Fix(advice, restart))
    return pool


def _pool_without_key(view: TenantView, deployments: list[Deployment]) -> Readiness | None:
    """A request can make the executor start a pool before the namespace is a tenant, and Fission never repairs it."""
    unkeyed = next((each for each in deployments if each.unkeyed), None)
    has_key = any(tenant.status_of("AuthKeyProvisioned") == "True" for tenant in view.all(FissionTenant))
    if not (unkeyed and has_key and view.install.has_tenants):
        return None
    cause = (
        f"{unkeyed.title} was made before the namespace became a tenant, "
        "so its new pods refuse the executor's signature"
    )
    return Readiness(Stage.BROKEN, cause, fix=Fix(command=f"{kubectl('patch', unkeyed)} -p '{KEY_PATCH}'"))
