"""Whether the Deployments that Fission should be running for something have a ready pod."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from controller.findings import Fix
from controller.fission.install import Served
from controller.fission.judges.wording import kubectl, logs_of
from controller.fission.view import TenantView
from controller.fission.workloads import Builder, BuilderPod, Deployment, Pod
from controller.kube.kinds import KubeObject

FIRST_MOMENT = 4  # Fission takes about a tenth of a second, but creation times are in whole seconds.
JUST_AFTER = 0.1  # A recheck must come after its deadline, not on it.


class Stage(StrEnum):
    READY = "ready"
    STARTING = "starting"
    BROKEN = "broken"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Readiness:
    stage: Stage
    cause: str = ""
    recheck_in: float | None = None
    fix: Fix = field(default_factory=Fix)


READY = Readiness(Stage.READY)


def readiness(
    view: TenantView,
    subject: KubeObject,
    deployments: Sequence[Deployment | Builder],
    pods: Sequence[Pod | BuilderPod],
    *,
    startup: float,
    made_by: str,
) -> Readiness:
    """`startup` is how many seconds a pod may take, and `made_by` is the service of Fission that runs them."""
    if not deployments:
        return _without_a_deployment(view, subject, made_by)
    if any(each.available for each in deployments):
        return READY
    newest = max(deployments, key=lambda each: each.since)
    stuck = next((f"pod {pod.name} is in {pod.stuck}" for pod in pods if pod.stuck), "")
    cause = stuck or newest.failure.rstrip(".")
    left = newest.since + startup - view.now
    if left > 0 and not cause:
        return Readiness(Stage.STARTING, f"{newest.title} is starting", left + JUST_AFTER)
    return Readiness(
        Stage.BROKEN,
        f"{newest.title} has no ready pod: {cause or 'its start-up time has passed'}",
        fix=Fix(command=kubectl("describe", newest)),
    )


def _without_a_deployment(view: TenantView, subject: KubeObject, made_by: str) -> Readiness:
    if view.served != Served.YES:  # Then nothing would create one, and the tenant is not to blame.
        return Readiness(Stage.UNKNOWN, "Fission is not known to serve this namespace")
    left = subject.created + FIRST_MOMENT - view.now
    if left > 0:
        return Readiness(Stage.STARTING, "Fission has yet to create its Deployment", left + JUST_AFTER)
    return Readiness(Stage.BROKEN, "it has no Deployment", fix=logs_of(view, made_by))
