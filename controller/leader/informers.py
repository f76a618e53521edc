"""Runs one reflector for each kind on the event loop, and hands their events to the leader's thread."""

import asyncio
import threading
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future
from typing import TYPE_CHECKING

from controller.kube.kinds import KubeObject
from controller.kube.objects import KubeNamespace, Owned
from controller.kube.reflector import Reflector, WatchEvent

if TYPE_CHECKING:
    from controller.kube.client import KubeClient


class Informers:
    """The API and the pages call this "the watcher"."""

    def __init__(
        self, client: "KubeClient", fission_namespace: str, loop: asyncio.AbstractEventLoop, wake: threading.Event
    ) -> None:
        self._client, self._fission_namespace, self._loop, self._wake = client, fission_namespace, loop, wake
        self._reflectors: dict[str, Reflector] = {}
        self._running: list[Future[None]] = []
        self._events: deque[WatchEvent] = deque()

    def start(self, kinds: Iterable[type[KubeObject]]) -> None:
        """Start a watch for each of these kinds that has none yet."""
        for declared in kinds:
            if declared.kind.name not in self._reflectors:
                namespace = self._fission_namespace if declared.kind.in_fission_namespace else ""
                reflector = Reflector(self._client, declared, self._deliver, namespace)
                self._reflectors[declared.kind.name] = reflector
                self._running.append(asyncio.run_coroutine_threadsafe(reflector.run(), self._loop))

    def stop(self) -> None:
        for running in self._running:
            running.cancel()

    def drain(self) -> list[WatchEvent]:
        return [self._events.popleft() for _ in range(len(self._events))]

    @property
    def have_synced(self) -> bool:
        """True once namespaces have been listed, and every other declared kind is listed or forbidden."""
        namespaces = self._reflectors[KubeNamespace.kind.name]
        return bool(namespaces.contact) and all(each.contact or each.forbidden for each in self._declared)

    @property
    def contact(self) -> float:
        """When the watch that has been silent longest last heard from the server."""
        return min(each.contact for each in self._declared)

    @property
    def problem(self) -> str:
        return next((each.problem for each in self._declared if each.problem), "")

    @property
    def _declared(self) -> list[Reflector]:
        """The reflectors of declared kinds. Trouble with a kind that is only written must not make nsdash stale."""
        return [each for each in self._reflectors.values() if not issubclass(each.declared, Owned)]

    def _deliver(self, event: WatchEvent) -> None:
        self._events.append(event)
        self._wake.set()
