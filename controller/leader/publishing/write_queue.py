"""Decides which tenant is written next, and how fast."""

from collections import OrderedDict
from collections.abc import Hashable


class WriteQueue:
    """Tenants that wait for a write, in one lane for each sort of news. The lanes take turns.

    An outage puts thousands of tenants into one lane, so a tenant with other news waits for one turn and not for all of
    them. Each lane is served from both ends in turn, so neither its newest tenant nor its oldest waits for the rest.
    """

    def __init__(self) -> None:
        self._lanes: OrderedDict[Hashable, OrderedDict[str, None]] = OrderedDict()
        self._lane_of: dict[str, Hashable] = {}
        self._newest_is_next: set[Hashable] = set()

    def __len__(self) -> int:
        return len(self._lane_of)

    def put(self, name: str, lane: Hashable) -> None:
        """A tenant that is already in this lane keeps its place."""
        if name in self._lane_of and self._lane_of[name] == lane:
            return
        self.discard(name)
        self._lanes.setdefault(lane, OrderedDict())[name] = None
        self._lane_of[name] = lane

    def discard(self, name: str) -> None:
        if name not in self._lane_of:
            return
        lane = self._lane_of.pop(name)
        del self._lanes[lane][name]
        if not self._lanes[lane]:
            del self._lanes[lane]
            self._newest_is_next.discard(lane)

    def pop(self) -> str:
        lane, names = next(iter(self._lanes.items()))
        name = next(reversed(names)) if lane in self._newest_is_next else next(iter(names))
        self._newest_is_next ^= {lane}
        self._lanes.move_to_end(lane)
        self.discard(name)
        return name


class TokenBucket:
    """Limits the rate of requests. A caller may overdraw it, and then waits that much longer."""

    def __init__(self, burst: int, now: float) -> None:
        self._burst, self._tokens, self._filled_at = burst, float(burst), now

    def fill(self, per_second: float, now: float) -> None:
        self._tokens = min(self._burst, self._tokens + per_second * (now - self._filled_at))
        self._filled_at = now

    @property
    def has_tokens(self) -> bool:
        return self._tokens >= 1

    def take(self, count: int) -> None:
        self._tokens -= count
