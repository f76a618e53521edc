"""Decides when tenants that meet one cause at about the same time are announced together.

One deleted ClusterRole breaks a thousand tenants over several seconds, and that must be one message. So starts that
follow each other closely are a wave, and a wave is announced once its last member has lasted the waiting time. A
lone tenant is a wave of one, and waits no longer than that.
"""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import TypeVar

T = TypeVar("T")

GAP = timedelta(seconds=1)
LARGE, LARGE_GAP = 10, timedelta(seconds=5)  # Work on the whole fleet comes in batches, with pauses between them.
LONGEST = timedelta(minutes=2)  # Or a steady trickle would never be announced.


def ripe(starts: Mapping[T, datetime], now: datetime, wait: timedelta) -> tuple[list[T], datetime | None]:
    """Those to announce now, and when the next will be."""
    found: list[T] = []
    for wave in _waves(starts):
        ready_at = starts[wave[-1]] + max(wait, _gap(wave))
        if ready_at > now:
            return found, ready_at
        found += wave
    return found, None


def _waves(starts: Mapping[T, datetime]) -> Iterator[list[T]]:
    wave: list[T] = []
    for member in sorted(starts, key=starts.__getitem__):
        start = starts[member]
        if wave and (start - starts[wave[-1]] > _gap(wave) or start - starts[wave[0]] > LONGEST):
            yield wave
            wave = []
        wave.append(member)
    if wave:
        yield wave


def _gap(wave: list[T]) -> timedelta:
    return LARGE_GAP if len(wave) >= LARGE else GAP
