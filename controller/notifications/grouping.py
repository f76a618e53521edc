"""Decides when tenants that meet one cause at about the same time are announced together.

One deleted ClusterRole breaks a thousand tenants over several seconds, and that must be one message. So problems that
start close together form a group, which is announced once its last member has lasted the waiting time. A lone
tenant is a group of one, and waits just that time.
"""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import TypeVar

T = TypeVar("T")

GAP = timedelta(seconds=1)
LARGE, LARGE_GAP = 10, timedelta(seconds=5)  # Work on the whole fleet comes in batches, with pauses between them.
LONGEST = timedelta(minutes=2)  # Without this limit, a steady trickle of tenants would never be announced.


def due(starts: Mapping[T, datetime], now: datetime, wait: timedelta) -> tuple[list[T], datetime | None]:
    """The problems to announce now, and when the next group will be due."""
    found: list[T] = []
    for group in groups(starts):
        ready_at = starts[group[-1]] + max(wait, _gap(group))
        if ready_at > now:
            return found, ready_at
        found += group
    return found, None


def groups(starts: Mapping[T, datetime]) -> Iterator[list[T]]:
    group: list[T] = []
    for member in sorted(starts, key=starts.__getitem__):
        start = starts[member]
        if group and (start - starts[group[-1]] > _gap(group) or start - starts[group[0]] > LONGEST):
            yield group
            group = []
        group.append(member)
    if group:
        yield group


def _gap(group: list[T]) -> timedelta:
    return LARGE_GAP if len(group) >= LARGE else GAP
