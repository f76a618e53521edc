"""Asks the API server what a kind is called in URLs, since a CRD may have any plural."""

import asyncio
import time
from collections import defaultdict
from dataclasses import dataclass

from controller.kube.errors import ApiError
from controller.kube.interface import ApiClient
from controller.kube.paths import group_path, guess_plural

# How long an API group's list of resources is cached. A kind that the list lacks may be installed at any moment.
FOUND_TTL_SECONDS = 300
MISSING_TTL_SECONDS = 1


@dataclass(frozen=True)
class Resource:
    plural: str
    namespaced: bool | None = None  # None if discovery is forbidden, in which case the plural is a guess.


class Discovery:
    """A cache of API discovery, for one event loop. Concurrent callers share one request for each API group."""

    def __init__(self, client: ApiClient) -> None:
        self._client = client
        self._groups: dict[str, tuple[float, dict[str, Resource] | None]] = {}
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def resource(self, api_version: str, kind: str) -> Resource | None:
        """The resource that serves a kind, or None if the server has no such kind."""
        if self._is_stale(api_version, kind):
            async with self._locks[api_version]:
                if self._is_stale(api_version, kind):  # Another task may have fetched the group meanwhile.
                    resources = await self._fetch(api_version)
                    self._groups[api_version] = (time.monotonic(), resources)
        _, resources = self._groups[api_version]
        if resources is None:
            return Resource(guess_plural(kind))
        return resources.get(kind)

    def _is_stale(self, api_version: str, kind: str) -> bool:
        if api_version not in self._groups:
            return True
        fetched_at, resources = self._groups[api_version]
        missing = resources is not None and kind not in resources
        return time.monotonic() - fetched_at > (MISSING_TTL_SECONDS if missing else FOUND_TTL_SECONDS)

    async def _fetch(self, api_version: str) -> dict[str, Resource] | None:
        """The group's resources by kind, or None if RBAC forbids discovery."""
        try:
            answer = await self._client.find(group_path(api_version)) or {}
        except ApiError as error:
            if error.status == 403:
                return None
            raise
        return {
            each["kind"]: Resource(each["name"], each["namespaced"])
            for each in answer.get("resources") or ()
            if "/" not in each["name"]  # A subresource, such as pods/status.
        }
