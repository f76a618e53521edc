"""One subscription to the channel layer for all the sockets of a process.

With a subscription for each socket, every message would be copied or decoded once for each socket.
"""

import asyncio
import logging
from contextlib import suppress
from typing import Any, Protocol

from channels.layers import get_channel_layer

from controller.database import signals

log = logging.getLogger(__name__)

RENEW_EVERY = 3600  # The layer forgets a member of a group after a day.


class Listener(Protocol):
    def changed(self, hints: dict[str, signals.Hint], *, more: bool) -> None: ...

    def layer_failed(self) -> None: ...


class Hub:
    """Passes each message of the channel layer to every listener. Only the web server's event loop uses it."""

    def __init__(self) -> None:
        self.listeners: set[Listener] = set()
        self._subscribing: asyncio.Task[asyncio.Task[None]] | None = None

    async def join(self, listener: Listener) -> None:
        """Once it returns, the listener misses no message. Raises if the layer is down."""
        self.listeners.add(listener)
        subscribing = self._subscribing = self._subscribing or asyncio.create_task(self._subscribe())
        try:
            await asyncio.shield(subscribing)
        except Exception:
            if self._subscribing is subscribing:
                self._subscribing = None
            raise

    def leave(self, listener: Listener) -> None:
        self.listeners.discard(listener)
        if self._subscribing and not self.listeners:
            self._subscribing.add_done_callback(_stop_relaying)
            self._subscribing = None

    async def _subscribe(self) -> asyncio.Task[None]:
        layer = get_channel_layer()
        channel = await layer.new_channel()
        await layer.group_add(signals.GROUP, channel)
        return asyncio.create_task(self._relay(layer, channel))

    async def _relay(self, layer: Any, channel: str) -> None:
        renewing = asyncio.create_task(_renew(layer, channel))
        try:
            while True:
                message = await layer.receive(channel)
                hints = {each[0]: signals.Hint(*each) for each in message["changes"]}
                for listener in self.listeners:
                    listener.changed(hints, more=message["more"])
        except Exception as error:
            log.debug("The channel layer failed, so every WebSocket is closed: %s", error)
            self._subscribing = None
            for listener in self.listeners:
                listener.layer_failed()
        finally:
            renewing.cancel()
            with suppress(Exception):
                await layer.group_discard(signals.GROUP, channel)


async def _renew(layer: Any, channel: str) -> None:
    while True:
        await asyncio.sleep(RENEW_EVERY)
        with suppress(Exception):
            await layer.group_add(signals.GROUP, channel)


def _stop_relaying(subscribing: asyncio.Task[asyncio.Task[None]]) -> None:
    if not subscribing.cancelled() and not subscribing.exception():
        subscribing.result().cancel()


hub = Hub()
