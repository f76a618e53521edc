"""Adds up how long a problem that comes and goes has been there.

A problem is announced once it has lasted for some time. One that ends for a moment just before that, again and again,
would never be announced. So if it returns before it has been gone for that same time, its count goes on.
"""

from datetime import datetime, timedelta
from typing import Generic, TypeVar

T = TypeVar("T")


class Flapping(Generic[T]):
    def __init__(self, wait: timedelta) -> None:
        self._wait = wait
        self._starts: dict[T, datetime] = {}
        self._gone: dict[T, tuple[datetime, timedelta]] = {}  # When each ended, and how long it had lasted.

    def starts(self, present: dict[T, datetime], now: datetime) -> dict[T, datetime]:
        """When each present problem would have begun, had it lasted as long without a break."""
        for problem in self._starts.keys() - present.keys():
            self._gone[problem] = (now, now - self._starts.pop(problem))
        for problem in present.keys() - self._starts.keys():
            ended, lasted = self._gone.pop(problem, (present[problem], timedelta()))
            has_returned = present[problem] - ended < self._wait
            self._starts[problem] = present[problem] - lasted if has_returned else present[problem]
        self._gone = {problem: times for problem, times in self._gone.items() if now - times[0] < self._wait}
        return dict(self._starts)
