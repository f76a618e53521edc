"""A deadline whose clock stops while its task waits for the API server.

Time in nsdash's own queue of requests, or at a slow or throttling server, says nothing about a
tenant or a component. Each request has a time limit of its own, so those waits end too.

Every attempt of every component has a deadline, and hardly any reaches it. So a request only notes the time. One timer
is set for the earliest moment at which the time can be up, and is set again if it was not.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import TracebackType

_SOONEST_LOOK = 0.02


class Deadline:
    """`async with` it raises TimeoutError. It covers the requests of tasks that are started inside it too."""

    def __init__(self, seconds: float, *, at_most: float) -> None:
        self.expired = False  # Its own `seconds` ran out.
        self.overran = False  # It lasted for `at_most`, waits included.
        self._loop, self._timeout = asyncio.get_running_loop(), asyncio.timeout(None)
        now = self._loop.time()
        self._ends_at, self._latest = now + seconds, now + at_most
        self._requests, self._stopped_at = 0, now  # A component may send many at once.

    async def __aenter__(self) -> None:
        await self._timeout.__aenter__()
        # In this order, since the timer copies the context. A cycle would keep each attempt for the garbage collector.
        self._timer = self._loop.call_at(self._ends_at, self._look)
        self._token = _current.set(self)

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._timer.cancel()
        _current.reset(self._token)
        await self._timeout.__aexit__(kind, error, traceback)

    def count(self, change: int) -> None:
        """Of requests under way. The first stops the clock, and the end of the last starts it again."""
        if not self._requests:
            self._stopped_at = self._loop.time()
        self._requests += change
        if not self._requests:
            self._ends_at += self._loop.time() - self._stopped_at

    def _look(self) -> None:
        now = self._loop.time()
        left = self._ends_at - (self._stopped_at if self._requests else now)
        self.expired = left <= 0 and not self._requests
        self.overran = now >= self._latest
        if self.expired or self.overran:
            self._timeout.reschedule(now)
        else:
            self._timer = self._loop.call_at(min(now + max(left, _SOONEST_LOOK), self._latest), self._look)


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
