"""Asks the API server what an account may do."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from controller.kube.client import KubeClient

_API = "/apis/authorization.k8s.io/v1"


@dataclass(frozen=True)
class Access:
    """One thing that a ServiceAccount must be able to do. `resource` is as in `packages.fission.io/status`."""

    account_namespace: str
    account: str
    verb: str
    resource: str
    namespace: str = ""

    def __str__(self) -> str:
        where = f"in {self.namespace}" if self.namespace else "cluster-wide"
        return f"{self.account} may not {self.verb} {self.resource} {where}"

    @property
    def user(self) -> str:
        return f"system:serviceaccount:{self.account_namespace}:{self.account}"


async def is_allowed(client: "KubeClient", access: Access) -> bool:
    """True also for an account that does not exist, if a binding names it."""
    groups = [
        "system:serviceaccounts",
        f"system:serviceaccounts:{access.account_namespace}",
        "system:authenticated",
    ]
    attributes = _attributes(access.verb, access.resource) | {"namespace": access.namespace}
    path = f"namespaces/{access.namespace}/localsubjectaccessreviews" if access.namespace else "subjectaccessreviews"
    spec = {"user": access.user, "groups": groups, "resourceAttributes": attributes}
    return bool((await client.request("POST", f"{_API}/{path}", {"spec": spec}))["status"]["allowed"])


async def may_i(client: "KubeClient", verb: str, resource: str, name: str = "", namespace: str = "") -> bool:
    spec = {"resourceAttributes": _attributes(verb, resource) | {"name": name, "namespace": namespace}}
    return bool((await client.request("POST", f"{_API}/selfsubjectaccessreviews", {"spec": spec}))["status"]["allowed"])


def _attributes(verb: str, resource: str) -> dict[str, str]:
    resource, _, subresource = resource.partition("/")
    plural, _, group = resource.partition(".")
    return {"verb": verb, "group": group, "resource": plural} | ({"subresource": subresource} if subresource else {})
