"""Lists one kind and then watches it, for ever, as client-go's reflector does.

There are three nested pieces: one watch request (`_watch`); a list, followed by watches that resume from
its version; and a loop that starts again after any failure (`run`). A list is delivered only once every
page is in, so a partial list never looks like a deletion. An expired version is routine, and leads to a
new list. A kind that comes back after it was absent or unreadable is listed again too.
"""

import asyncio
import logging
import random
import time
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass

from controller.basics.redaction import mask_credentials
from controller.basics.text import storable
from controller.kube.client import KubeClient
from controller.kube.errors import ApiError, ConnectionFailed
from controller.kube.kinds import LONGEST_NAME, Availability, KubeObject, encode, project
from controller.kube.objects import Owned
from controller.kube.paths import Manifest, resource_path

log = logging.getLogger(__name__)

WATCH_SECONDS = (15, 20)  # Each watch lasts a random time in this range, so that they do not all restart together.
INITIAL_BACKOFF, MAX_BACKOFF = 0.1, 5.0  # Seconds.
UNAVAILABLE_RETRY_SECONDS = 1.5
OWNED_FAILURE_LIMIT_SECONDS = 5


@dataclass(frozen=True)
class ListEvent:
    """All objects of one kind. Keys are (namespace, name), and values are projections as JSON."""

    kind: str
    objects: dict[tuple[str, str], str]
    availability: Availability = Availability.WATCHED


@dataclass(frozen=True, slots=True)
class ObjectEvent:
    kind: str
    namespace: str
    name: str
    data: str | None  # The projection as JSON, or None if the object was deleted or is of no interest.


WatchEvent = ListEvent | ObjectEvent


class Reflector:
    """Runs on the event loop. The leader's thread only reads `contact`, `problem` and `forbidden`."""

    def __init__(
        self, client: KubeClient, declared: type[KubeObject], deliver: Callable[[WatchEvent], None], namespace: str = ""
    ) -> None:
        self.declared, self.kind = declared, declared.kind
        self.contact = 0.0  # When the server last answered.
        self.problem = ""  # Why the delivered objects may be out of date. It is empty while the watch works.
        self.forbidden = False
        self._client, self._deliver, self._namespace = client, deliver, namespace
        self._query = self.kind.query
        self._availability = Availability.WATCHED
        self._resource_version = ""
        self._failing_since = 0.0

    async def run(self) -> None:
        backoff = INITIAL_BACKOFF
        while True:
            started, pause = time.monotonic(), 0.0
            try:
                await self._list_and_watch()
            except ApiError as error:
                pause = self._handle_error(error)
            except Exception as error:
                log.exception("The watch of %s failed", self.kind.name)
                self._resource_version = ""
                self.problem = f"Cannot watch {self.kind.name} objects: {mask_credentials(repr(error))}"
            # The backoff depends on how long the watch ran, so it also applies if the server ends each watch at once.
            ran_long = time.monotonic() - started > MAX_BACKOFF
            if ran_long or self._availability == Availability.ABSENT:
                backoff = INITIAL_BACKOFF
            else:
                pause = max(pause, backoff * random.uniform(0.5, 1))
                backoff = min(backoff * 2, MAX_BACKOFF)
            await asyncio.sleep(pause)

    async def _list_and_watch(self) -> None:
        path = await self._path()
        if self._availability == Availability.UNREADABLE:
            # Try a watch first. If RBAC allows `list` but not `watch`, the kind would otherwise flap on every retry.
            async with aclosing(self._client.watch(path, self._query, 1, names_only=self.kind.names_only)) as events:
                await anext(events)
        if not self._resource_version:
            await self._list(path)
        await self._watch(path)

    async def _path(self) -> str:
        plural = self.kind.plural
        # An absent kind is polled through discovery, because one request there covers all kinds of its API group.
        if not plural or self._availability == Availability.ABSENT:
            resource = await self._client.discovery.resource(self.kind.api_version, self.kind.api_kind)
            if resource is None:
                raise ApiError(404, "NotFound", f"The server has no {self.kind.api_kind} in {self.kind.api_version}")
            plural = resource.plural
        return resource_path(self.kind.api_version, plural, self._namespace)

    def _handle_error(self, error: ApiError) -> float:
        """Record a failed list or watch, and return the least number of seconds to wait before the next."""
        self.forbidden = error.status == 403
        self._failing_since = self._failing_since or time.monotonic()
        # List again if the resourceVersion is too old (410), or newer than a restored etcd knows (504). Also list
        # again after the server was down: it may come back restored, or as another cluster, and report neither.
        if error.status in (410, 504) or isinstance(error, ConnectionFailed):
            self._resource_version = ""
        if availability := self._availability_after(error):
            self._mark_unavailable(availability, error)
            return UNAVAILABLE_RETRY_SECONDS
        if error.status == 0:
            self.problem = str(error)
        elif error.status != 410:
            self.problem = f"Cannot watch {self.kind.name} objects: {error}"
        return error.retry_after

    def _availability_after(self, error: ApiError) -> Availability | None:
        """The kind's new availability if the error means that nsdash should go on without the kind, or else None."""
        if error.status == 404 and self.kind.crd:
            return Availability.ABSENT
        if error.status in (403, 404, 405) and self.kind.optional:
            return Availability.UNREADABLE
        # A broken conversion webhook or aggregated API keeps failing. Components then GET their objects directly.
        keeps_failing = self._failing_since and time.monotonic() - self._failing_since > OWNED_FAILURE_LIMIT_SECONDS
        if keeps_failing and error.status not in (0, 410, 429) and issubclass(self.declared, Owned):
            return Availability.UNREADABLE
        return None

    def _mark_unavailable(self, availability: Availability, error: ApiError) -> None:
        if availability != self._availability:
            if availability == Availability.UNREADABLE:
                log.warning("Cannot watch %s objects, so nsdash continues without them: %s", self.kind.name, error)
            self._deliver(ListEvent(self.kind.name, {}, availability))
        self._resource_version, self._availability = "", availability
        self._record_contact()

    async def _list(self, path: str) -> None:
        objects, version = {}, ""
        async for page in self._client.pages(path, self._query, names_only=self.kind.names_only):
            for raw in page["items"] or ():
                event = self._object_event(raw)
                if event.data is not None:
                    objects[event.namespace, event.name] = event.data
            version = page["metadata"]["resourceVersion"]
        self._deliver(ListEvent(self.kind.name, objects))
        self._resource_version, self._availability = version, Availability.WATCHED
        self._record_contact()

    async def _watch(self, path: str) -> None:
        query = {**self._query, "resourceVersion": self._resource_version}
        watch = self._client.watch(path, query, random.randint(*WATCH_SECONDS), names_only=self.kind.names_only)
        async with aclosing(watch) as events:
            async for event in events:
                if event is not None:
                    self._handle_watch_event(event["type"], event["object"])
                self._record_contact()
                self._failing_since = 0

    def _handle_watch_event(self, event_type: str, raw: Manifest) -> None:
        if event_type == "ERROR":
            wait = (raw.get("details") or {}).get("retryAfterSeconds", 0)
            raise ApiError(raw.get("code", 500), raw.get("reason", ""), raw.get("message", ""), wait)
        if event_type != "BOOKMARK":
            self._deliver(self._object_event(raw, deleted=event_type == "DELETED"))
        self._resource_version = raw["metadata"]["resourceVersion"]

    def _object_event(self, raw: Manifest, *, deleted: bool = False) -> ObjectEvent:
        projection = project(self.declared, raw)
        if projection is None:
            metadata = raw["metadata"]
            name = storable(metadata["name"], LONGEST_NAME)
            return ObjectEvent(self.kind.name, metadata.get("namespace", ""), name, None)
        return ObjectEvent(
            self.kind.name, projection.namespace, projection.name, None if deleted else encode(projection)
        )

    def _record_contact(self) -> None:
        self.contact, self.problem = time.time(), ""
