"""Tells whether a worker should be restarted, by the work that it has finished."""

import asyncio
import time
from collections.abc import Callable

STUCK_AFTER = 60


class Liveness:
    """Several threads report progress here. Each only replaces a timestamp, so no lock is needed."""

    def __init__(self, loop: asyncio.AbstractEventLoop, clock: Callable[[], float] = time.monotonic) -> None:
        self._loop, self._clock = loop, clock
        self._stepped_at = self._looped_at = self._progressed_at = clock()

    def note_step(self) -> None:
        """Record that the leader's thread finished a step, and ask the event loop to show that it is running too."""
        self._stepped_at = self._clock()
        self._loop.call_soon_threadsafe(self._note_loop)

    def note_progress(self) -> None:
        """Record that work was finished, that there is none, or that it waits for something a restart cannot fix."""
        self._progressed_at = self._clock()

    def problem(self) -> str:
        now = self._clock()
        if now - min(self._stepped_at, self._looped_at) > STUCK_AFTER:
            return "The watcher and reconciler loop has stopped."
        if now - self._progressed_at > STUCK_AFTER:
            return "Work is due, and this worker has finished none."
        return ""

    def _note_loop(self) -> None:
        self._looped_at = self._clock()
