"""Whether each of Fission's own services is up.

A service with no ready pod may only be restarting. It is down at once if it is scaled to zero or one of its pods is
stuck. While a pod is coming or going, the service has `RESTART_GRACE_SECONDS` to come back, and otherwise
`NO_POD_GRACE_SECONDS`. An executor that rolls with no surge has `ROLLOUT_GRACE_SECONDS`.
A service with no readiness probe looks ready between its crashes, so after a crash it must
stay ready for `STABLE_AFTER_CRASH_SECONDS`.
"""

from collections.abc import Collection, Sequence

import msgspec
from msgspec.structs import replace

from controller.basics.text import format_duration
from controller.fission.control_plane import (
    RESTART_GRACE_SECONDS,
    ROLLOUT_GRACE_SECONDS,
    ControlPlane,
    ServiceHealth,
    ServiceState,
)
from controller.fission.pods import Trouble, advice_for
from controller.fission.related_objects import RouterPolicy
from controller.fission.services import CORE, ServiceName
from controller.fission.workloads import FissionPod, FissionService

NO_POD_GRACE_SECONDS, STABLE_AFTER_CRASH_SECONDS = 1, 10
_PROBED = (ServiceName.ROUTER, ServiceName.EXECUTOR, ServiceName.STORAGESVC, ServiceName.WEBHOOK)
_ALWAYS_INSTALLED = (ServiceName.TIMER, ServiceName.KUBEWATCHER)  # They count as missing once they have been seen.


def judge_services(
    deployments: Sequence[FissionService],
    pods: Sequence[FissionPod] | None,
    before: ControlPlane,
    now: float,
    policies: Sequence[RouterPolicy] = (),
) -> ControlPlane:
    """The health of each service now, given its health `before`. `pods` is None if nsdash may not read them."""
    if not any(each.service in CORE for each in deployments):
        return ControlPlane()  # Fission is not installed, which is no outage.
    services: dict[str, ServiceHealth] = {}
    # If a service has two Deployments, one that is up is enough.
    for deployment in sorted(deployments, key=lambda each: each.available):
        own = None if pods is None else [pod for pod in pods if pod.service == deployment.service]
        services[deployment.service] = _health(deployment, own, before.services.get(deployment.service), now)
    if ServiceName.ROUTER not in services and (
        router := _daemon_set(pods, before.services.get(ServiceName.ROUTER), now)
    ):
        services[ServiceName.ROUTER] = router
    for name in (*CORE, *(each for each in _ALWAYS_INSTALLED if each in before.services)):
        if name not in services:
            services[name] = _missing(name, before.services.get(name), now)
    return ControlPlane(
        services,
        deployments[0].namespace,
        authenticates=any(each.authenticates for each in deployments),
        bucket=next((each.bucket for each in deployments if each.bucket), ""),
        wants_signatures=any(each.wants_signatures for each in deployments),
        features_off=sorted({feature for each in deployments for feature in each.features_off}),
        router_policy=min((each.name for each in policies), default=""),
        router_admits=[labels for each in policies for labels in each.admitted],
    )


def judge_services_once(
    deployments: Sequence[FissionService],
    pods: Sequence[FissionPod] | None,
    now: float,
    policies: Sequence[RouterPolicy] = (),
) -> ControlPlane:
    """Like `judge_services`, with no earlier state. An outage with no start time counts as past its grace."""
    long_ago = now - ROLLOUT_GRACE_SECONDS
    since: dict[str, float] = dict.fromkeys(CORE, long_ago)
    since |= {each.service: each.unavailable_since or long_ago for each in deployments}
    before = {name: ServiceHealth(ServiceState.RESTARTING, name, since=moment) for name, moment in since.items()}
    plane = judge_services(deployments, pods, ControlPlane(before), now, policies)
    # A service that is up was never really away, so it gets no time to catch up on missing Deployments.
    settled = {name: replace(each, recovered_at=0, rolled_at=0) for name, each in plane.services.items()}
    return replace(plane, services=settled)


def _daemon_set(pods: Sequence[FissionPod] | None, before: ServiceHealth | None, now: float) -> ServiceHealth | None:
    """Fission's chart can run the router as a DaemonSet, which is judged by its pods alone."""
    name = ServiceName.ROUTER
    if pods is None:
        return ServiceHealth(ServiceState.UNKNOWN, name)
    own = [pod for pod in pods if pod.service == name]
    if not own:
        return None
    available = sum(pod.ready and not pod.deleting for pod in own)
    stand_in = FissionService(
        name=name, namespace=own[0].namespace, service=name, version="", env={}, available=available, has_status=True
    )
    return _health(stand_in, own, before, now, "DaemonSet")


def _missing(name: str, before: ServiceHealth | None, now: float) -> ServiceHealth:
    """Helm creates and deletes the Deployments one after another."""
    since = before.since if before and before.since else now
    state = ServiceState.DOWN if now - since >= RESTART_GRACE_SECONDS else ServiceState.RESTARTING
    return ServiceHealth(state, name, "does not exist", "Restore it with `helm upgrade`.", since=since)


def _health(
    deployment: FissionService,
    pods: Collection[FissionPod] | None,
    before: ServiceHealth | None,
    now: float,
    kind: str = "Deployment",
) -> ServiceHealth:
    name, where = deployment.name, f"-n {deployment.namespace}"
    # Kubernetes calls a Deployment unavailable while it has too few pods, which may be long before it has none.
    was_up = before is not None and before.state == ServiceState.UP
    since = (before and before.since) or (not was_up and deployment.unavailable_since) or now
    if deployment.wanted == 0:
        command = f"kubectl scale {where} deployment/{name} --replicas 1"
        return ServiceHealth(ServiceState.DOWN, name, "is scaled to 0", "Start it again", command, since)
    if deployment.available and before and before.crashed and deployment.service not in _PROBED:
        ready_since = before.ready_since or now
        if now - ready_since < STABLE_AFTER_CRASH_SECONDS:
            return msgspec.structs.replace(before, ready_since=ready_since)
    if deployment.available:
        was_away = before is not None and bool(before.since)
        recovered_at = now if was_away else (before.recovered_at if before else 0)
        is_rolling, was_rolling = deployment.is_rolling, before is not None and before.is_rolling
        rolled_at = now if is_rolling or was_rolling else (before.rolled_at if before else 0)
        return ServiceHealth(
            ServiceState.UP, name, recovered_at=recovered_at, is_rolling=is_rolling, rolled_at=rolled_at
        )

    living = [pod for pod in pods or () if not pod.deleting]
    pod = next((each for each in living if each.trouble), next((each for each in living if each.cause), None))
    if pod:
        cause, advice = f"has no ready pod: pod {pod.name} {pod.cause}", advice_for(pod.trouble)
        command = f"kubectl describe {where} pod/{pod.name}"
    else:
        cause = f"has no ready pod: {deployment.failure.rstrip('.')}" if deployment.failure else "has no ready pod"
        advice = "See why in its events"
        command = f"kubectl describe {where} {kind.lower()}/{name}"

    hopeless = bool(deployment.failure or (pod and pod.trouble))
    if not deployment.has_status and not hopeless:
        return ServiceHealth(ServiceState.UNKNOWN, name)
    crashed = bool(pod and pod.trouble in (Trouble.CRASH, Trouble.MEMORY)) or bool(before and before.crashed)
    down = ServiceHealth(ServiceState.DOWN, name, cause, advice, command, since, kind=kind, crashed=crashed)
    # An outage does not end because its pod is trying once more.
    if hopeless or (before and before.state == ServiceState.DOWN):
        return down
    # With the strategy Recreate there is no pod at all for a while.
    grace = ROLLOUT_GRACE_SECONDS if deployment.rolls_with_a_gap else RESTART_GRACE_SECONDS
    moving = pods is None or any(each.deleting or now - each.created < grace for each in pods)
    in_motion = moving or bool(before and before.in_motion)
    if now - since < (grace if in_motion else NO_POD_GRACE_SECONDS):
        cause = f"is restarting, which may take {format_duration(grace)}"
        return ServiceHealth(ServiceState.RESTARTING, name, cause, since=since, in_motion=in_motion, grace=grace)
    return down
