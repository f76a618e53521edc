"""A ResourceQuota with no room for another pod. Functions that have a pod still answer, so nothing else shows it."""

from collections.abc import Iterator

from controller.basics.text import listed
from controller.findings import Finding, Fix, Reason
from controller.fission.judges.common_findings import kubectl
from controller.fission.view import TenantView
from controller.fission.workloads import Deployment
from controller.kube.objects import QuotaUse


def full_quotas(view: TenantView) -> Iterator[Finding]:
    refusals = [each.failure for each in view.all(Deployment, view.function_namespace)]
    for quota in view.all(QuotaUse, view.function_namespace):
        # Once it has refused a Deployment's pod, the finding about that Deployment names it.
        if quota.used_up and not any(f"exceeded quota: {quota.name}," in each for each in refusals):
            limits = listed(f"{resource}: {quota.hard[resource]}" for resource in quota.used_up)
            message = (
                f"The ResourceQuota is used up ({limits}), so Kubernetes refuses any further pod. "
                "No function can scale up or be updated, and a pool cannot replace a pod that a request takes."
            )
            yield Finding("warning", Reason.QUOTA_FULL, quota.title, message, _fix(quota))


def _fix(quota: QuotaUse) -> Fix:
    fewer_pods = "Lower an Environment's spec.poolsize or a Function's MinScale"
    if quota.made_for:  # nsdash would undo an edit of the quota itself.
        return Fix(f"{fewer_pods}, or have the limit raised in the TenantProfile {quota.made_for}.")
    return Fix(f"{fewer_pods}, or raise spec.hard", kubectl("edit", quota))
