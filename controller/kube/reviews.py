"""Asks the API server what an account may do, with SubjectAccessReviews."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

from controller.kube.deadline import deadline_paused
from controller.kube.interface import ApiClient

_API = "/apis/authorization.k8s.io/v1"
# How long an answer about nsdash's own permissions is cached. A missing permission may be granted at any moment.
ALLOWED_TTL_SECONDS = 30
DENIED_TTL_SECONDS = 1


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


async def is_allowed(client: ApiClient, access: Access) -> bool:
    """Whether RBAC allows the access. It can be True for a ServiceAccount that does not exist but has a binding."""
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
    """Shares access reviews among the components of one round. An access that was allowed is not reviewed again."""

    def __init__(self, client: ApiClient) -> None:
        self._client = client
        self._allowed: set[Access] = set()
        self._in_flight: dict[Access, asyncio.Event] = {}

    async def denied(self, accesses: Sequence[Access]) -> list[Access]:
        """The accesses that are not known to be allowed.

        If another caller is already reviewing an access, this waits for that review. Should that review fail, the
        access counts as denied here, and the next call reviews it again.
        """
        other_reviews = {self._in_flight[each] for each in accesses if each in self._in_flight}
        to_review = [
            each for each in dict.fromkeys(accesses) if each not in self._in_flight and each not in self._allowed
        ]
        finished = asyncio.Event()
        self._in_flight |= dict.fromkeys(to_review, finished)
        try:
            answers = await asyncio.gather(*(is_allowed(self._client, each) for each in to_review))
            self._allowed.update(compress(to_review, answers))
        finally:
            for each in to_review:
                del self._in_flight[each]
            finished.set()
        with deadline_paused():
            for review in other_reviews:
                await review.wait()
        return [each for each in accesses if each not in self._allowed]


async def can_i(client: ApiClient, verb: str, resource: str, name: str = "", namespace: str = "") -> bool:
    """Whether nsdash itself has a permission, like `kubectl auth can-i`."""
    spec = {"resourceAttributes": _attributes(verb, resource) | {"name": name, "namespace": namespace}}
    return bool((await client.request("POST", f"{_API}/selfsubjectaccessreviews", {"spec": spec}))["status"]["allowed"])


class SelfAccessCache:
    """Caches nsdash's own cluster-wide permissions, so that they are not reviewed again for every tenant."""

    def __init__(self, client: ApiClient) -> None:
        self._client = client
        self._lock = asyncio.Lock()
        self._answers: dict[tuple[str, str, str], tuple[float, bool]] = {}  # Each with the time when it expires.

    async def allow(self, verb: str, resource: str, name: str = "", namespace: str = "") -> bool:
        """Whether nsdash has a permission. Most are granted cluster-wide, so the cached, broad reviews come first."""
        if await self._allowed_cluster_wide(verb, resource, ""):
            return True
        if name and await self._allowed_cluster_wide(verb, resource, name):
            return True
        return bool(namespace) and await can_i(self._client, verb, resource, name, namespace)

    async def _allowed_cluster_wide(self, verb: str, resource: str, name: str) -> bool:
        key = (verb, resource, name)
        if (allowed := self._cached(key)) is not None:
            return allowed
        with deadline_paused():
            async with self._lock:
                if (allowed := self._cached(key)) is not None:  # Another task may have asked meanwhile.
                    return allowed
                now = time.monotonic()
                allowed = await can_i(self._client, verb, resource, name)
                self._answers = {other: answer for other, answer in self._answers.items() if answer[0] > now}
                self._answers[key] = (now + (ALLOWED_TTL_SECONDS if allowed else DENIED_TTL_SECONDS), allowed)
                return allowed

    def _cached(self, key: tuple[str, str, str]) -> bool | None:
        expires_at, allowed = self._answers.get(key, (0, False))
        return allowed if expires_at > time.monotonic() else None


def _attributes(verb: str, resource: str) -> dict[str, str]:
    resource, _, subresource = resource.partition("/")
    plural, _, group = resource.partition(".")
    return {"verb": verb, "group": group, "resource": plural} | ({"subresource": subresource} if subresource else {})
