"""Pauses all of a client's requests after the API server has answered 429 Too Many Requests."""

import asyncio
import time

MAX_RETRY_AFTER_SECONDS = 60


class Throttle:
    """The event loop changes it. Other threads may read its properties."""

    def __init__(self) -> None:
        self._paused_until = 0.0
        self._throttled_since: float | None = None

    @property
    def is_paused(self) -> bool:
        return time.monotonic() < self._paused_until

    @property
    def seconds_throttled(self) -> float:
        """How long the server has been answering 429 with no success in between.

        It returns to 0 when there has been no 429 for a while, because an idle client cannot know that the server
        is still throttling.
        """
        now, since = time.monotonic(), self._throttled_since
        if since is None or now > self._paused_until + MAX_RETRY_AFTER_SECONDS:
            return 0
        return now - since

    def record_429(self, retry_after: float) -> None:
        now = time.monotonic()
        if not self.seconds_throttled:
            self._throttled_since = now
        self._paused_until = max(self._paused_until, now + (retry_after or 1))

    def record_success(self) -> None:
        self._throttled_since = None

    async def wait(self) -> None:
        # A request that was already in flight can get a 429 during the sleep, and so extend the pause.
        while (seconds := self._paused_until - time.monotonic()) > 0:  # noqa: ASYNC110
            await asyncio.sleep(seconds)
