"""A podspec container with no image, for which Kubernetes refuses the whole Deployment."""

from dataclasses import replace

from controller.findings import Finding, Fix, Reason, Severity
from controller.fission.judges.common_findings import kubectl
from controller.fission.judges.function_verdicts import FunctionState, FunctionVerdict, Link, Workloads, broken
from controller.fission.objects import Environment, Executor, Function
from controller.fission.podspecs import ImagelessContainer
from controller.fission.services import ServiceName
from controller.fission.view import TenantView
from controller.fission.workloads import Deployment
from controller.kube.kinds import KubeObject


def image_missing(subject: KubeObject, container: ImagelessContainer, severity: Severity = "error") -> Finding:
    effect = "the Deployment" if severity == "error" else "any new or changed Deployment"
    if container.misnamed:
        fault = f"is not named {container.merges_as}. That leaves Fission's own container of that name with no image"
        advice = f"Set {container.field}.name to {container.merges_as}"
    else:
        fault, advice = "has no image", f"Set {container.field}.image"
        if container.merges_as:
            advice += f", or name the container {container.merges_as} so that Fission merges it into its own"
    message = (
        f"{container.field} of {subject.kind.api_kind} {subject.name}, the container {container.name}, "
        f"{fault}, so Kubernetes refuses {effect} that Fission makes from the podspec."
    )
    return Finding(severity, Reason.IMAGE_MISSING, subject.title, message, Fix(advice, kubectl("edit", subject)))


def with_missing_image(
    view: TenantView, verdict: FunctionVerdict, function: Function, source: Function | Environment, workloads: Workloads
) -> FunctionVerdict:
    """`source` has the podspec that the function's pods are made from.

    A Deployment from before the podspec was changed goes on running, and then the finding is only a warning.
    """
    if source.imageless is None or source.namespace != view.name:
        return verdict
    owner = source if function.executor == Executor.POOLMGR else function
    has_a_deployment = verdict.state == FunctionState.SERVING or workloads.of(Deployment, owner, function.executor)
    # The podspec in Fission's Helm values may give the container its image. Then only a missing Deployment is proof.
    may_get_one = source is not function and ServiceName.EXECUTOR in view.install.with_podspec
    if may_get_one and (has_a_deployment or verdict.state != FunctionState.BROKEN):
        return verdict
    if has_a_deployment:
        return replace(verdict, findings=(*verdict.findings, image_missing(source, source.imageless, "warning")))
    return broken(Link.FUNCTION if source is function else Link.ENVIRONMENT, image_missing(source, source.imageless))
