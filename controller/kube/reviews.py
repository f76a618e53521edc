"""Asks the API server what an account may do."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import TYPE_CHECKING

from controller.kube.deadline import clock_stopped

if TYPE_CHECKING:
    from controller.kube.client import KubeClient

_API = "/apis/authorization.k8s.io/v1"
ALLOWED_FOR, DENIED_FOR = 30, 1  # How many seconds an answer about nsdash's own rights is believed.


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


class SharedReviews:
    """For one round. Its components need some of the same rights, and each is asked for only until it is allowed."""

    def __init__(self, client: "KubeClient") -> None:
        self._client = client
        self._allowed: set[Access] = set()
        self._under_way: dict[Access, asyncio.Event] = {}

    async def denied(self, accesses: Sequence[Access]) -> list[Access]:
        """That includes any whose review failed for another caller. Asking again then raises for this one."""
        theirs = {self._under_way[each] for each in accesses if each in self._under_way}
        mine = [each for each in dict.fromkeys(accesses) if each not in self._under_way and each not in self._allowed]
        ended = asyncio.Event()
        self._under_way |= dict.fromkeys(mine, ended)
        try:
            answers = await asyncio.gather(*(is_allowed(self._client, each) for each in mine))
            self._allowed.update(compress(mine, answers))
        finally:
            for each in mine:
                del self._under_way[each]
            ended.set()
        with clock_stopped():
            for review in theirs:
                await review.wait()
        return [each for each in accesses if each not in self._allowed]


async def may_i(client: "KubeClient", verb: str, resource: str, name: str = "", namespace: str = "") -> bool:
    spec = {"resourceAttributes": _attributes(verb, resource) | {"name": name, "namespace": namespace}}
    return bool((await client.request("POST", f"{_API}/selfsubjectaccessreviews", {"spec": spec}))["status"]["allowed"])


class OwnRights:
    """What nsdash itself may do. However many tenants ask at once, the server is asked once. Belongs to one loop."""

    def __init__(self, client: "KubeClient") -> None:
        self._client, self._lock = client, asyncio.Lock()
        self._answers: dict[tuple[str, str, str], tuple[float, bool]] = {}

    async def allow(self, verb: str, resource: str, name: str = "", namespace: str = "") -> bool:
        """A right is usually granted for all names and namespaces, so the narrow question is seldom asked."""
        if await self._everywhere(verb, resource, ""):
            return True
        if name and await self._everywhere(verb, resource, name):
            return True
        return bool(namespace) and await may_i(self._client, verb, resource, name, namespace)

    async def _everywhere(self, verb: str, resource: str, name: str) -> bool:
        until, allowed = self._answers.get((verb, resource, name), (0, False))
        if until > time.monotonic():
            return allowed
        with clock_stopped():
            async with self._lock:
                now = time.monotonic()
                until, allowed = self._answers.get((verb, resource, name), (0, False))
                if until <= now:
                    allowed = await may_i(self._client, verb, resource, name)
                    self._answers = {key: answer for key, answer in self._answers.items() if answer[0] > now}
                    self._answers[verb, resource, name] = (now + (ALLOWED_FOR if allowed else DENIED_FOR), allowed)
                return allowed


def _attributes(verb: str, resource: str) -> dict[str, str]:
    resource, _, subresource = resource.partition("/")
    plural, _, group = resource.partition(".")
    return {"verb": verb, "group": group, "resource": plural} | ({"subresource": subresource} if subresource else {})
