"""Finds pods whose credentials ended with an earlier ServiceAccount of the same name.

A pod's token names its account's UID. Offboarding deletes the accounts and leaves Fission's pods
running, so after a new onboarding, or a repair, those pods look ready and the API server refuses
them. That lasts until the kubelet renews their tokens.
"""

from controller.components.contract import Finding, Result
from controller.components.roles import POD_ACCOUNTS
from controller.components.snapshot import Snapshot
from controller.kube.projection import Projection

TOKEN_LIFE = 3600


def of_pool(snapshot: Snapshot, pods: list[Projection]) -> Result:
    """A specialised pod has already fetched its function, and needs its token no more."""
    warm = [pod for pod in pods if pod["executor"] == "poolmgr" and not pod["specialised"]]
    return _judge(snapshot, warm, "requests that need a new pod hang or fail", "executorType=poolmgr,managed=true")


def of_builders(snapshot: Snapshot, pods: list[Projection]) -> Result:
    return _judge(snapshot, pods, "builds fail", "owner=buildermgr")


def _judge(snapshot: Snapshot, pods: list[Projection], effect: str, selector: str) -> Result:
    for pod in pods:
        if (name := pod.get("account", "")) not in POD_ACCOUNTS or pod.get("deleting"):
            continue
        # If the account is missing, this very round is creating it, and no other round follows for that.
        account = snapshot.get("ServiceAccount", name, pod["namespace"]) or {"created": snapshot.now}
        if pod["created"] < account["created"] and (left := account["created"] + TOKEN_LIFE - snapshot.now) > 0:
            message = (
                f"Pods that started under an earlier account {name} are still running. "
                f"Until the kubelet renews their tokens, within an hour, {effect}."
            )
            fix = f"kubectl delete pods -n {pod['namespace']} -l {selector}"
            finding = Finding("error", "StaleToken", f"ServiceAccount/{name}", message, fix)
            return Result([finding], recheck_in=left + 0.1)
    return Result()
