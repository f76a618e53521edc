"""Sets aside the findings that a tenant ignores, by an annotation on their object or on its namespace."""

from dataclasses import replace

from controller.findings import FailureReason, Finding, Reason, Result
from controller.fission.related_objects import ConfigMapName
from controller.fission.view import TenantView
from controller.fission.workloads import Builder, BuilderPod
from controller.kube.kinds import KubeObject, decode
from controller.kube.objects import QuotaUse

# These harm other tenants, or mean that the tenant lacks what nsdash or a profile wants there.
NEVER_IGNORED = {
    Reason.CRASHES_ROUTER,
    Reason.TOO_MANY_ROUTES,
    Reason.PROFILE_CONFLICT,
    Reason.DRIFT,
    Reason.REPAIR_CONTESTED,
    Reason.TOO_MANY_FINDINGS,
    *FailureReason,
}
_ALIASED = (QuotaUse, ConfigMapName, Builder, BuilderPod)  # Not stored under the kind in their title.


def without_ignored(view: TenantView, result: Result) -> Result:
    ignored: list[Finding] = []
    counting: list[Finding] = []
    for finding in result.findings:
        (ignored if is_ignored(view, finding) else counting).append(finding)
    if not ignored:
        return result
    has_an_error = any(finding.severity == "error" for finding in counting)
    return replace(result, findings=counting, ignored=ignored, broken=result.broken if has_an_error else 0)


def is_ignored(view: TenantView, finding: Finding) -> bool:
    # A route that loses to another tenant's would take that tenant's requests as soon as it could.
    if finding.reason in NEVER_IGNORED or finding.other not in ("", view.name):
        return False
    reason = str(finding.reason).lower()
    return reason in _ignores(view, view.title) or reason in _ignores(view, str(finding.object))


def _ignores(view: TenantView, title: str) -> set[str]:
    kind, _, name = title.partition("/")
    kinds = [kind, *(each.kind.name for each in _ALIASED if each.kind.api_kind == kind)]
    homes = {view.name, view.function_namespace, view.builder_namespace}
    stored = (view.objects.stored(each, home).get(name) for each in kinds for home in homes)
    return {reason for data in stored if data for reason in decode(KubeObject, data).ignores}
