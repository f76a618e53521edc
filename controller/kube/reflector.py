"""Lists one kind and then watches it, for ever, as client-go's reflector does.

There are three nested pieces: one watch request (`_watch`); a list, followed by watches that resume from
its version; and a loop that starts again after any failure (`run`). A list is delivered only once every
page is in, so a partial one never looks like a deletion. An expired version is routine, and leads to a
new list. So does a kind that comes back after it was absent or unreadable.
"""

import asyncio
import logging
import random
import time
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass

from controller.basics.credentials import without_credentials
from controller.basics.text import storable
from controller.kube.client import KubeClient
from controller.kube.errors import ApiError, ServerDown
from controller.kube.kinds import LONGEST_NAME, Availability, KubeObject, encode, project
from controller.kube.objects import Owned
from controller.kube.paths import Manifest, resource_path

log = logging.getLogger(__name__)

WATCH_SECONDS = (15, 20)
FIRST_BACKOFF, LONGEST_BACKOFF = 0.1, 5.0
UNAVAILABLE_POLL = 1.5
OWNED_PATIENCE = 5


@dataclass(frozen=True)
class ListEvent:
    """Everything of one kind. Keys are (namespace, name), and values are projections as JSON."""

    kind: str
    objects: dict[tuple[str, str], str]
    availability: Availability = Availability.WATCHED


@dataclass(frozen=True, slots=True)
class ObjectEvent:
    kind: str
    namespace: str
    name: str
    data: str | None  # None when it is gone.


Event = ListEvent | ObjectEvent


class Reflector:
    """Runs on the event loop. The leader's thread only reads `contact`, `problem` and `forbidden`."""

    def __init__(
        self, client: KubeClient, declared: type[KubeObject], deliver: Callable[[Event], None], namespace: str = ""
    ) -> None:
        self.declared, self.kind = declared, declared.kind
        self.contact = 0.0  # When the server last answered.
        self.problem = ""  # Why what was delivered may be out of date.
        self.forbidden = False
        self._client, self._deliver, self._namespace = client, deliver, namespace
        self._query = self.kind.query
        self._availability = Availability.WATCHED
        self._version = ""
        self._failing_since = 0.0

    async def run(self) -> None:
        backoff = FIRST_BACKOFF
        while True:
            started, pause = time.monotonic(), 0.0
            try:
                await self._list_and_watch()
            except ApiError as error:
                pause = self._failed(error)
            except Exception as error:
                log.exception("The watch of %s failed", self.kind.name)
                self._version = ""
                self.problem = f"Cannot watch {self.kind.name} objects: {without_credentials(repr(error))}"
            # Backing off by duration also covers a server that ends every watch at once.
            lasted = time.monotonic() - started > LONGEST_BACKOFF
            if lasted or self._availability == Availability.ABSENT:
                backoff = FIRST_BACKOFF
            else:
                pause = max(pause, backoff * random.uniform(0.5, 1))
                backoff = min(backoff * 2, LONGEST_BACKOFF)
            await asyncio.sleep(pause)

    async def _list_and_watch(self) -> None:
        path = await self._path()
        if self._availability == Availability.UNREADABLE:
            # With the right to list and not to watch, the kind would otherwise come and go on every try.
            async with aclosing(self._client.watch(path, self._query, 1, names_only=self.kind.names_only)) as events:
                await anext(events)
        if not self._version:
            await self._list(path)
        await self._watch(path)

    async def _path(self) -> str:
        plural = self.kind.plural
        # All of a group's absent kinds share one request for discovery, where each would need its own list.
        if not plural or self._availability == Availability.ABSENT:
            resource = await self._client.discovery.resource(self.kind.api_version, self.kind.api_kind)
            if resource is None:
                raise ApiError(404, "NotFound", f"The server has no {self.kind.api_kind} in {self.kind.api_version}")
            plural = resource.plural
        return resource_path(self.kind.api_version, plural, self._namespace)

    def _failed(self, error: ApiError) -> float:
        """Note a failure, and return the least time to wait."""
        self.forbidden = error.status == 403
        self._failing_since = self._failing_since or time.monotonic()
        # 410: the version was compacted away. 504: it is from a future that a restored etcd lacks.
        # A server that was down may come back restored, or as another cluster, and say neither.
        if error.status in (410, 504) or isinstance(error, ServerDown):
            self._version = ""
        if availability := self._meaning_of(error):
            self._do_without(availability, error)
            return UNAVAILABLE_POLL
        if error.status == 0:
            self.problem = str(error)
        elif error.status != 410:
            self.problem = f"Cannot watch {self.kind.name} objects: {error}"
        return error.retry_after

    def _meaning_of(self, error: ApiError) -> Availability | None:
        """What the kind has become, if nsdash can go on without it."""
        if error.status == 404 and self.kind.crd:
            return Availability.ABSENT
        if error.status in (403, 404, 405) and self.kind.optional:
            return Availability.UNREADABLE
        # Such as a broken conversion webhook or aggregated API. Components then read each object for themselves.
        lasting = self._failing_since and time.monotonic() - self._failing_since > OWNED_PATIENCE
        if lasting and error.status not in (0, 410, 429) and issubclass(self.declared, Owned):
            return Availability.UNREADABLE
        return None

    def _do_without(self, availability: Availability, error: ApiError) -> None:
        if availability != self._availability:
            if availability == Availability.UNREADABLE:
                log.warning("Going on without a watch of %s objects: %s", self.kind.name, error)
            self._deliver(ListEvent(self.kind.name, {}, availability))
        self._version, self._availability = "", availability
        self._in_contact()

    async def _list(self, path: str) -> None:
        objects, version = {}, ""
        async for page in self._client.pages(path, self._query, names_only=self.kind.names_only):
            for raw in page["items"] or ():
                event = self._event(raw)
                if event.data is not None:
                    objects[event.namespace, event.name] = event.data
            version = page["metadata"]["resourceVersion"]
        self._deliver(ListEvent(self.kind.name, objects))
        self._version, self._availability = version, Availability.WATCHED
        self._in_contact()

    async def _watch(self, path: str) -> None:
        query = {**self._query, "resourceVersion": self._version}
        watch = self._client.watch(path, query, random.randint(*WATCH_SECONDS), names_only=self.kind.names_only)
        async with aclosing(watch) as events:
            async for event in events:
                if event is not None:
                    self._handle(event["type"], event["object"])
                self._in_contact()
                self._failing_since = 0

    def _handle(self, what: str, raw: Manifest) -> None:
        if what == "ERROR":
            wait = (raw.get("details") or {}).get("retryAfterSeconds", 0)
            raise ApiError(raw.get("code", 500), raw.get("reason", ""), raw.get("message", ""), wait)
        if what != "BOOKMARK":
            self._deliver(self._event(raw, gone=what == "DELETED"))
        self._version = raw["metadata"]["resourceVersion"]

    def _event(self, raw: Manifest, *, gone: bool = False) -> ObjectEvent:
        seen = project(self.declared, raw)
        if seen is None:
            metadata = raw["metadata"]
            name = storable(metadata["name"], LONGEST_NAME)
            return ObjectEvent(self.kind.name, metadata.get("namespace", ""), name, None)
        return ObjectEvent(self.kind.name, seen.namespace, seen.name, None if gone else encode(seen))

    def _in_contact(self) -> None:
        self.contact, self.problem = time.time(), ""
