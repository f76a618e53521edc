"""A ResourceQuota with no room for another pod. Functions that have a pod still answer, so nothing else shows it."""

from collections.abc import Iterator, Sequence

from controller.basics.text import listed
from controller.findings import Finding, Fix, Reason
from controller.fission.judges.common_findings import kubectl
from controller.fission.view import TenantView
from controller.fission.workloads import Deployment
from controller.kube.objects import QuotaUse


def full_quotas(view: TenantView, others: Sequence[Finding]) -> Iterator[Finding]:
    """A quota gets no warning if one of the `others` quotes its refusal."""
    failures = [each.failure for each in view.all(Deployment, view.function_namespace)]
    for quota in view.all(QuotaUse, view.function_namespace):
        refusal = f"exceeded quota: {quota.name},"
        if any(refusal in each.message for each in others):
            continue
        if quota.used_up:
            limits = listed(f"{resource}: {quota.hard[resource]}" for resource in quota.used_up)
            fact = f"The ResourceQuota is used up ({limits}), so Kubernetes refuses any further pod."
        elif any(refusal in each for each in failures):
            fact = "The ResourceQuota has too little left for another pod, and Kubernetes has refused one."
        else:
            continue
        effect = "No function can scale up or be updated, and a pool cannot replace a pod that a request takes."
        yield Finding("warning", Reason.QUOTA_FULL, quota.title, f"{fact} {effect}", _fix(quota))


def _fix(quota: QuotaUse) -> Fix:
    fewer_pods = "Lower an Environment's spec.poolsize or a Function's MinScale"
    if quota.made_for:  # nsdash would undo an edit of the quota itself.
        return Fix(f"{fewer_pods}, or have the limit raised in the TenantProfile {quota.made_for}.")
    return Fix(f"{fewer_pods}, or raise spec.hard", kubectl("edit", quota))
