"""Finds pods whose credentials ended with an earlier ServiceAccount of the same name.

A pod's token names its account's UID. Offboarding deletes the accounts and leaves Fission's pods
running, so after a new onboarding, or a repair, those pods look ready and the API server refuses
them. That lasts until the kubelet renews their tokens.
"""

from controller.findings import Finding, Fix, Reason, Result
from controller.fission.judges.readiness import RECHECK_MARGIN_SECONDS
from controller.fission.objects import Executor
from controller.fission.view import TenantView
from controller.fission.workloads import BuilderPod, Pod
from controller.kube.objects import ServiceAccount

TOKEN_LIFE = 3600
_OUR_ACCOUNTS = ("fission-fetcher", "fission-builder")


def of_pools(view: TenantView) -> dict[str, Result]:
    """A result for each pool with stale pods, by its Environment's UID. A specialised pod no longer needs a token."""
    stale = {}
    for pod in view.all(Pod, view.function_namespace):
        if pod.executor != Executor.POOLMGR or pod.specialised:
            continue
        if result := _judge(
            view, pod, "requests that need a new pod hang or fail", "executorType=poolmgr,managed=true"
        ):
            stale[pod.environment] = result
    return stale


def of_builders(view: TenantView) -> Result:
    for pod in view.all(BuilderPod, view.builder_namespace):
        if result := _judge(view, pod, "builds fail", "owner=buildermgr"):
            return result
    return Result()


def _judge(view: TenantView, pod: Pod | BuilderPod, effect: str, selector: str) -> Result | None:
    if pod.account not in _OUR_ACCOUNTS or pod.deleting or view.unreadable(ServiceAccount):
        return None
    account = view.get(ServiceAccount, pod.account, pod.namespace)
    # If the account is missing, this very round is creating it, and no other round follows for that.
    created = account.created if account else view.now
    left = created + TOKEN_LIFE - view.now
    if pod.created >= created or left <= 0:
        return None
    message = (
        f"Pods that started under an earlier account {pod.account} are still running. "
        f"Until the kubelet renews their tokens, within an hour, {effect}."
    )
    fix = Fix(command=f"kubectl delete pods -n {pod.namespace} -l {selector}")
    finding = Finding("error", Reason.STALE_TOKEN, f"ServiceAccount/{pod.account}", message, fix)
    return Result([finding], recheck_in=left + RECHECK_MARGIN_SECONDS)
