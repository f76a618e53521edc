"""Pauses all of a client's requests after the API server has answered 429 Too Many Requests."""

import asyncio
import time
from typing import NamedTuple

MAX_RETRY_AFTER_SECONDS = 60


class _Streak(NamedTuple):
    """An unbroken run of 429s for one verb."""

    started_at: float
    # With no new 429 by this time the streak is over, since an idle client cannot know that throttling goes on.
    expires_at: float


class Throttle:
    """The event loop changes it. Other threads may read its properties."""

    def __init__(self) -> None:
        self._paused_until = 0.0
        self._streaks: dict[str, _Streak] = {}

    @property
    def is_paused(self) -> bool:
        return time.monotonic() < self._paused_until

    @property
    def seconds_throttled(self) -> float:
        """The longest time for which the requests of one verb have got nothing but 429.

        Verbs count separately because the renewal of the Lease may keep succeeding while all other work is throttled.
        """
        now, streaks = time.monotonic(), self._streaks.copy()
        return max((now - streak.started_at for streak in streaks.values() if now < streak.expires_at), default=0)

    def record_429(self, verb: str, retry_after: float) -> None:
        now = time.monotonic()
        self._paused_until = max(self._paused_until, now + (retry_after or 1))
        streak = self._streaks.get(verb)
        started_at = streak.started_at if streak and now < streak.expires_at else now
        self._streaks[verb] = _Streak(started_at, self._paused_until + MAX_RETRY_AFTER_SECONDS)

    def record_other_response(self, verb: str) -> None:
        self._streaks.pop(verb, None)

    async def wait(self) -> None:
        # A request that was already in flight can get a 429 during the sleep, and so extend the pause.
        while (seconds := self._paused_until - time.monotonic()) > 0:  # noqa: ASYNC110
            await asyncio.sleep(seconds)
