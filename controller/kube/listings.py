"""Answers many reads of one name, each in its own namespace, from a single list.

When a profile is edited, every tenant's round needs the same object before it can patch it. A list costs the API
server far less than those reads. But it costs more than a few, so it is made only once many have been asked for.

A listed object may be out of date by the time that it is taken. So a write that rests on it must name its
resourceVersion, and is then refused if the object has changed. Where there is none, the caller reads for itself.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import suppress
from typing import NamedTuple

import orjson

from controller.kube.deadline import clock_stopped
from controller.kube.errors import ApiError
from controller.kube.paths import Manifest

Pages = Callable[[str, Mapping[str, str]], AsyncIterator[Manifest]]

FEW = 8  # Reads that are not worth a list.
LONGEST_WAIT = 0.3  # For a list, counted from its start. A round that waited longer would be taken for a slow one.
KEPT_FOR = 10  # Seconds without a read.
MOST_BYTES = 16 * 2**20  # Once all lists together hold more, no further page is asked for.


class Wave(NamedTuple):
    """The objects that one change concerns. They are listed at most once while it lasts."""

    collection: str  # Its path, across all namespaces.
    name: str
    label_selector: str
    change: str


class _Listing:
    def __init__(self) -> None:
        self.asked, self.asked_at, self.started_at = 0, 0.0, 0.0
        self.task: asyncio.Task[None] | None = None
        self.objects: dict[str, str] = {}  # By namespace. As JSON, which takes a fraction of the memory.


class Listings:
    """Belongs to one event loop."""

    def __init__(self, pages: Pages) -> None:
        self._pages = pages
        self._listings: dict[Wave, _Listing] = {}
        self._bytes = 0

    async def take(self, wave: Wave, namespace: str) -> Manifest | None:
        """Each object is given out once."""
        loop = asyncio.get_running_loop()
        if wave not in self._listings:
            self._listings[wave] = _Listing()
            loop.call_later(KEPT_FOR, self._drop_if_unused, wave)
        listing = self._listings[wave]
        listing.asked, listing.asked_at = listing.asked + 1, loop.time()
        if listing.task is None:
            if listing.asked <= FEW or self._bytes > MOST_BYTES:
                return None
            listing.task, listing.started_at = asyncio.create_task(self._list(wave, listing)), loop.time()
        patience = listing.started_at + LONGEST_WAIT - loop.time()
        if patience > 0 and not (listing.task.done() or namespace in listing.objects):
            with clock_stopped():
                await asyncio.wait([listing.task], timeout=patience)
        stored = listing.objects.pop(namespace, "")
        self._bytes -= len(stored)
        return orjson.loads(stored) if stored else None

    async def _list(self, wave: Wave, listing: _Listing) -> None:
        name = wave.name.replace("\\", r"\\").replace(",", r"\,").replace("=", r"\=")
        query = {"labelSelector": wave.label_selector, "fieldSelector": f"metadata.name={name}"}
        with suppress(ApiError):  # The reads that follow report it, if it is theirs too.
            async for page in self._pages(wave.collection, query):
                for raw in page["items"] or ():
                    if raw["metadata"]["name"] == wave.name:  # An aggregated API may ignore the selector.
                        self._keep(listing, raw)
                if self._bytes > MOST_BYTES:
                    return

    def _keep(self, listing: _Listing, raw: Manifest) -> None:
        namespace, stored = raw["metadata"]["namespace"], orjson.dumps(raw).decode()
        self._bytes += len(stored) - len(listing.objects.get(namespace, ""))
        listing.objects[namespace] = stored

    def _drop_if_unused(self, wave: Wave) -> None:
        loop, listing = asyncio.get_running_loop(), self._listings[wave]
        if (left := listing.asked_at + KEPT_FOR - loop.time()) > 0:
            loop.call_later(left, self._drop_if_unused, wave)
            return
        if listing.task:
            listing.task.cancel()
        self._bytes -= sum(map(len, self._listings.pop(wave).objects.values()))
