"""A deadline whose clock stops while its task waits for the API server.

Time in nsdash's own queue of requests, or at a slow or throttling server, says nothing about a
tenant or a component. Each request has a time limit of its own, so those waits end too.
"""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._timeout = asyncio.timeout(seconds)
        self._left = seconds
        self._requests = 0  # Under way. A component may send many at once.
        self._running = False

    @property
    def expired(self) -> bool:
        return self._timeout.expired()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Raises TimeoutError. It covers the requests of tasks that are started inside it too."""
        token = _current.set(self)
        try:
            async with self._timeout:
                self._running = True
                yield
        finally:
            self._running = False
            _current.reset(token)

    def count(self, change: int) -> None:
        """Of requests under way. The first stops the clock, and the end of the last starts it again."""
        was_stopped = bool(self._requests)
        self._requests += change
        if was_stopped == bool(self._requests) or not self._running or self.expired:
            return
        now = asyncio.get_running_loop().time()
        if was_stopped:
            self._timeout.reschedule(now + self._left)
        else:
            self._left = (self._timeout.when() or now) - now
            self._timeout.reschedule(None)


_current: ContextVar[Deadline | None] = ContextVar("deadline", default=None)


@contextmanager
def clock_stopped() -> Iterator[None]:
    deadline = _current.get()
    if deadline:
        deadline.count(+1)
    try:
        yield
    finally:
        if deadline:
            deadline.count(-1)
