"""Whether the Deployments that Fission should be running for something have a ready pod."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from controller.findings import Fix
from controller.fission.install import Served
from controller.fission.judges import pod_security
from controller.fission.judges.common_findings import kubectl, logs_of
from controller.fission.pods import advice_for
from controller.fission.services import ServiceName
from controller.fission.triggers import Connector
from controller.fission.view import TenantView
from controller.fission.workloads import Builder, BuilderPod, Deployment, Pod
from controller.kube.kinds import KubeObject

CREATION_GRACE_SECONDS = 4  # Fission takes about a tenth of a second, but creation times are in whole seconds.
RECHECK_MARGIN_SECONDS = 0.1  # A recheck must come after its deadline, not on it.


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
    deployments: Sequence[Deployment | Builder | Connector],
    pods: Sequence[Pod | BuilderPod],
    *,
    startup: float,
    made_by: ServiceName,
) -> Readiness:
    """`startup` is how many seconds a pod may take, and `made_by` is the service of Fission that runs them."""
    if not deployments:
        return _without_a_deployment(view, subject, made_by)
    if any(each.available for each in deployments):
        return READY
    newest = max(deployments, key=lambda each: each.since)
    lack = f"{newest.title} has no ready pod"
    if known := stuck_cause(newest, pods):
        return replace(known, cause=f"{lack}: {known.cause}")
    left = newest.since + startup - view.now
    if left > 0:
        return Readiness(Stage.STARTING, f"{newest.title} is starting", left + RECHECK_MARGIN_SECONDS)
    if slow := next((pod for pod in pods if pod.cause and not pod.deleting), None):
        return Readiness(Stage.BROKEN, f"{lack}: pod {slow.name} {slow.cause}", fix=_describe(slow))
    fix = Fix(command=kubectl("describe", newest))
    return Readiness(Stage.BROKEN, f"{lack}: its start-up time has passed", fix=fix)


def stuck_cause(deployment: Deployment | Builder | Connector, pods: Sequence[Pod | BuilderPod]) -> Readiness | None:
    """A failure that Kubernetes reports and that waiting will not cure, whether or not other pods are ready."""
    living = [pod for pod in pods if not pod.deleting]
    for pod in living:
        if pod.trouble:
            return Readiness(Stage.BROKEN, f"pod {pod.name} {pod.cause}", fix=_describe(pod))
    if not deployment.failure:
        return None
    if slow := next((pod for pod in living if pod.cause), None):  # A pod's cause says more than a timeout.
        return Readiness(Stage.BROKEN, f"pod {slow.name} {slow.cause}", fix=_describe(slow))
    fix = Fix(command=kubectl("describe", deployment))
    if pod_security.REFUSAL in deployment.failure:
        fix = pod_security.pod_security_fix(deployment.namespace)
    return Readiness(Stage.BROKEN, deployment.failure.rstrip("."), fix=fix)


def _describe(pod: Pod | BuilderPod) -> Fix:
    return Fix(advice_for(pod.trouble), kubectl("describe", pod))


def _without_a_deployment(view: TenantView, subject: KubeObject, made_by: ServiceName) -> Readiness:
    # In these two cases nothing would create one, and the tenant is not to blame.
    if view.served != Served.YES:
        return Readiness(Stage.UNKNOWN, "Fission is not known to serve this namespace")
    if view.control_plane.is_down(made_by):
        return Readiness(Stage.UNKNOWN, f"there is no Deployment, and Fission's {made_by} is down")
    # A service that has just come back needs a moment too.
    left = max(subject.created + CREATION_GRACE_SECONDS, view.control_plane.deployments_due_at(made_by)) - view.now
    if left > 0:
        return Readiness(Stage.STARTING, "Fission has yet to create its Deployment", left + RECHECK_MARGIN_SECONDS)
    return not_created(view, subject, "Deployment", made_by)


def not_created(view: TenantView, subject: KubeObject, kind: str, made_by: ServiceName) -> Readiness:
    """Fission should have made an object of this kind for the subject, and only its log can say why it has not."""
    cause = f"Fission has created no {kind} for it"
    if made_by == ServiceName.EXECUTOR and (error := logged_error(view, subject)):
        fix = Fix("Correct what the executor's error names", kubectl("edit", subject))
        return Readiness(Stage.BROKEN, f"{cause}. Its executor says: {error}", fix=fix)
    return Readiness(Stage.BROKEN, cause, fix=logs_of(view, made_by))


def logged_error(view: TenantView, subject: KubeObject) -> str:
    """An error may be about a namesake: an earlier object, or the tenant's own beside one in another namespace."""
    error = view.executor_errors.get(subject.title)
    return error.text if error and subject.namespace == view.name and error.at >= subject.created else ""
