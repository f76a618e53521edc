"""List, then watch, for ever: one loop per stream of objects."""

import asyncio
import logging
import random
import time
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import orjson

from controller.kube.errors import ApiError, ServerDown
from controller.kube.projection import Projector, project

if TYPE_CHECKING:
    from controller.kube.client import KubeClient

log = logging.getLogger(__name__)

WATCH_SECONDS = (15, 20)
FIRST_BACKOFF, LONGEST_BACKOFF = 0.1, 5.0
ABSENT_POLL = 1.5


@dataclass(frozen=True)
class Stream:
    kind: str
    path: str
    projector: Projector
    query: dict[str, str] = field(default_factory=dict)
    custom: bool = False  # Its CRD may be absent.


@dataclass(frozen=True)
class Listed:
    """A complete list: every page arrived. Keys are (namespace, name) and values are JSON."""

    kind: str
    objects: dict[tuple[str, str], str]
    absent: bool = False  # The server does not know the kind.


@dataclass(frozen=True, slots=True)
class Changed:
    kind: str
    namespace: str
    name: str
    data: str | None  # None when it is gone.


class Watch:
    def __init__(self, client: "KubeClient", stream: Stream, deliver: Callable[[Listed | Changed], None]) -> None:
        self.stream = stream
        self.contact = 0.0
        self.problem = ""
        self.absent = self.forbidden = False
        self._client, self._deliver = client, deliver
        self._version = ""

    async def run(self) -> None:
        backoff = FIRST_BACKOFF
        while True:
            started, pause = time.monotonic(), 0.0
            try:
                if not self._version:
                    await self._list()
                await self._watch()
            except ApiError as error:
                pause = self._failed(error)
            except Exception as error:
                log.exception("The watch of %s failed", self.stream.kind)
                self._version, self.problem = "", f"Cannot watch {self.stream.kind} objects: {error!r}"
            # Backing off by duration also covers a server that ends every watch at once.
            if time.monotonic() - started > LONGEST_BACKOFF or self.absent:
                backoff = FIRST_BACKOFF
            else:
                pause = max(pause, backoff * random.uniform(0.5, 1))
                backoff = min(backoff * 2, LONGEST_BACKOFF)
            await asyncio.sleep(pause)

    def _failed(self, error: ApiError) -> float:
        """Note a failure, and return the least time to wait."""
        self.forbidden = error.status == 403
        # 410: the version was compacted away. 504: it is from a future that a restored etcd lacks.
        # A server that was down may come back restored, or as another cluster, and say neither.
        if error.status in (410, 504) or isinstance(error, ServerDown):
            self._version = ""
        if error.status == 404 and self.stream.custom:
            if not self.absent:
                self._deliver(Listed(self.stream.kind, {}, absent=True))
            self._version, self.absent = "", True
            self._in_contact()
            return ABSENT_POLL
        if error.status != 410:
            self.problem = str(error) if error.status == 0 else f"Cannot watch {self.stream.kind} objects: {error}"
        return error.retry_after

    async def _list(self) -> None:
        objects, version = {}, ""
        async for page in self._client.pages(self.stream.path, self.stream.query):
            for raw in page["items"]:
                change = self._change(raw)
                if change.data is not None:
                    objects[change.namespace, change.name] = change.data
            version = page["metadata"]["resourceVersion"]
        self._deliver(Listed(self.stream.kind, objects))
        self._version, self.absent = version, False
        self._in_contact()

    async def _watch(self) -> None:
        query = {**self.stream.query, "resourceVersion": self._version}
        async with aclosing(self._client.watch(self.stream.path, query, random.randint(*WATCH_SECONDS))) as events:
            async for event in events:
                if event is not None:
                    self._handle(event["type"], event["object"])
                self._in_contact()

    def _handle(self, what: str, raw: dict[str, Any]) -> None:
        if what == "ERROR":
            wait = (raw.get("details") or {}).get("retryAfterSeconds", 0)
            raise ApiError(raw.get("code", 500), raw.get("reason", ""), raw.get("message", ""), wait)
        if what != "BOOKMARK":
            change = self._change(raw)
            self._deliver(Changed(change.kind, change.namespace, change.name, None) if what == "DELETED" else change)
        self._version = raw["metadata"]["resourceVersion"]

    def _change(self, raw: dict[str, Any]) -> Changed:
        kind, metadata = self.stream.kind, raw["metadata"]
        projection = project(kind, self.stream.projector, raw)
        if projection is None:
            return Changed(kind, metadata.get("namespace", ""), metadata["name"], None)
        data = orjson.dumps(projection, option=orjson.OPT_SORT_KEYS).decode()
        return Changed(kind, projection["namespace"], projection["name"], data)

    def _in_contact(self) -> None:
        self.contact, self.problem = time.time(), ""
