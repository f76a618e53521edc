"""The broker of `nsdash up`: kombu's in-memory transport, changed to wake its worker instead of being polled."""

import threading
from typing import Any

from kombu.transport import memory

MAX_WAIT_SECONDS = 0.5

_arrived = threading.Event()


class Channel(memory.Channel):
    def _put(self, queue: str, message: Any, **options: Any) -> None:
        super()._put(queue, message, **options)  # type: ignore[no-untyped-call]
        _arrived.set()


class Transport(memory.Transport):
    Channel = Channel

    def drain_events(self, connection: Any, timeout: float | None = None) -> None:  # type: ignore[override]
        """Delivers one message, or raises TimeoutError."""
        _arrived.clear()
        try:
            super().drain_events(connection, timeout=0)  # type: ignore[no-untyped-call]
        except TimeoutError:
            _arrived.wait(min(MAX_WAIT_SECONDS, MAX_WAIT_SECONDS if timeout is None else timeout))
            super().drain_events(connection, timeout=0)  # type: ignore[no-untyped-call]
