"""Runs every watch on the event loop, and hands the events to the leader's thread."""

import asyncio
import threading
from collections import deque
from typing import TYPE_CHECKING

from controller.kube.watch import Changed, Listed, Stream, Watch
from controller.lifecycle.mirror import is_ours

if TYPE_CHECKING:
    from controller.kube.client import KubeClient


class Watcher:
    def __init__(self, client: "KubeClient", streams: list[Stream], wake: threading.Event) -> None:
        self.watches = {stream.kind: Watch(client, stream, self._deliver) for stream in streams}
        self._events: deque[Listed | Changed] = deque()
        self._wake = wake

    async def run(self) -> None:
        await asyncio.gather(*(watch.run() for watch in self.watches.values()))

    def drain(self) -> list[Listed | Changed]:
        return [self._events.popleft() for _ in range(len(self._events))]

    @property
    def listed(self) -> bool:
        """The namespaces are in, and every other list is in or is forbidden to nsdash."""
        return bool(self.watches["Namespace"].contact) and all(w.contact or w.forbidden for w in self.watches.values())

    @property
    def contact(self) -> float:
        """When the watch that has been silent longest last heard from the server."""
        return min(watch.contact for watch in self.watches.values())

    @property
    def problem(self) -> str:
        return next((watch.problem for watch in self.watches.values() if watch.problem), "")

    def _deliver(self, event: Listed | Changed) -> None:
        self._events.append(event)
        # Echoes of our own writes can wait for the next tick, and so stay off a new tenant's path.
        if isinstance(event, Listed) or event.kind not in ("ServiceAccount", "RoleBinding") or not is_ours(event.data):
            self._wake.set()
