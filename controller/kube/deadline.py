"""A timeout for a component, which does not count the time that it spends waiting for the API server.

A queue in nsdash's own client, or a slow or throttling server, is no fault of the component or of the tenant. A second,
longer limit does count those waits, so that a component which keeps sending requests still ends.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import TracebackType


class Deadline:
    """Like `asyncio.timeout(seconds)`, but paused inside `deadline_paused()`, also in tasks that the block starts.

    `at_most` limits the total time, pauses included. After a TimeoutError, `expired` or `hit_total_limit` tells
    which limit was reached.
    """

    def __init__(self, seconds: float, *, at_most: float) -> None:
        self.expired = False  # The block used up `seconds`.
        self.hit_total_limit = False  # The block lasted for `at_most`.
        self._loop = asyncio.get_running_loop()
        now = self._loop.time()
        self._expires_at, self._overruns_at = now + seconds, now + at_most
        self._timeout = asyncio.timeout_at(min(self._expires_at, self._overruns_at))
        self._pauses = 0  # Pauses overlap when a component sends several requests at once.
        self._paused_at = now
        self._exited = False

    async def __aenter__(self) -> None:
        await self._timeout.__aenter__()
        self._token = _current.set(self)

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._exited = True
        _current.reset(self._token)
        if self._timeout.expired():
            self.hit_total_limit = self._timeout.when() == self._overruns_at
            self.expired = not self.hit_total_limit
        await self._timeout.__aexit__(kind, error, traceback)

    def pause(self) -> None:
        self._pauses += 1
        if self._pauses == 1:
            self._paused_at = self._loop.time()
            self._reschedule(self._overruns_at)

    def resume(self) -> None:
        self._pauses -= 1
        if self._pauses == 0:
            self._expires_at += self._loop.time() - self._paused_at
            self._reschedule(min(self._expires_at, self._overruns_at))

    def _reschedule(self, when: float) -> None:
        # A request can end after the timeout has fired or the block has been left. asyncio refuses to reschedule then.
        if not self._exited and not self._timeout.expired():
            self._timeout.reschedule(when)


_current: ContextVar[Deadline | None] = ContextVar("deadline", default=None)


@contextmanager
def deadline_paused() -> Iterator[None]:
    """Pause the enclosing `Deadline`, if there is one. Use it only on the event loop's thread."""
    deadline = _current.get()
    if deadline:
        deadline.pause()
    try:
        yield
    finally:
        if deadline:
            deadline.resume()
