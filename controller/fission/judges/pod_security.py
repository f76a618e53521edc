"""Pod Security admission. The level `restricted` refuses the pods that Fission makes by default."""

from controller.findings import Finding, Fix, Reason
from controller.fission.services import ServiceName
from controller.fission.view import TenantView
from controller.fission.workloads import Deployment

LEVEL = "pod-security.kubernetes.io/enforce"
REFUSAL = "violates PodSecurity"  # The API server's words.


def judge_pod_security(view: TenantView) -> Finding | None:
    """A warning until the first Deployment shows what happens. A podspec in Fission's Helm values may pass."""
    if view.labels.get(LEVEL) != "restricted" or ServiceName.EXECUTOR in view.install.with_podspec:
        return None
    if view.function_namespace != view.name or view.count(Deployment):
        return None
    message = f"The namespace has {LEVEL}=restricted, which refuses the pods that Fission makes by default."
    return Finding("warning", Reason.POD_SECURITY_TOO_STRICT, view.title, message, pod_security_fix(view.name))


def pod_security_fix(namespace: str) -> Fix:
    advice = (
        "Give every container of the pods, Fission's fetcher too, the security context that the level asks for. "
        f"Or lower the level, with `kubectl label --overwrite namespace {namespace} {LEVEL}=baseline`."
    )
    return Fix(advice)
