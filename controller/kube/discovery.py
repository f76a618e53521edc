"""Asks the API server what a kind is called in URLs, since a CRD may have any plural."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from controller.kube.errors import ApiError
from controller.kube.paths import Manifest, group_path, guess_plural

# How long an answer is believed. A kind that is missing from it may be installed at any moment.
FOUND_FOR, MISSING_FOR = 300, 1


@dataclass(frozen=True)
class Resource:
    plural: str
    namespaced: bool | None = None  # None if the server was not asked.


class Discovery:
    """Belongs to one event loop. However many tenants ask at once, a group is fetched once."""

    def __init__(self, find: Callable[[str], Awaitable[Manifest | None]]) -> None:
        self._find = find
        self._groups: dict[str, tuple[float, dict[str, Resource] | None]] = {}
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def resource(self, api_version: str, kind: str) -> Resource | None:
        """None if the server has no such kind."""
        if self._must_ask(api_version, kind):
            async with self._locks[api_version]:
                if self._must_ask(api_version, kind):  # Another may have asked meanwhile.
                    resources = await self._ask(api_version)
                    self._groups[api_version] = (time.monotonic(), resources)
        _, resources = self._groups[api_version]
        if resources is None:
            return Resource(guess_plural(kind))
        return resources.get(kind)

    def _must_ask(self, api_version: str, kind: str) -> bool:
        if api_version not in self._groups:
            return True
        asked_at, resources = self._groups[api_version]
        missing = resources is not None and kind not in resources
        return time.monotonic() - asked_at > (MISSING_FOR if missing else FOUND_FOR)

    async def _ask(self, api_version: str) -> dict[str, Resource] | None:
        """By kind. None on a cluster that has taken discovery away from its accounts."""
        try:
            answer = await self._find(group_path(api_version)) or {}
        except ApiError as error:
            if error.status == 403:
                return None
            raise
        return {
            each["kind"]: Resource(each["name"], each["namespaced"])
            for each in answer.get("resources") or ()
            if "/" not in each["name"]  # A subresource, such as pods/status.
        }
