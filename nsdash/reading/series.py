"""Requests over time, for charts: those of a function, of a tenant, or of all that the principal may see."""

from collections.abc import Iterable
from datetime import UTC, datetime
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from controller.fission.traffic.counts import Counts
from controller.fission.traffic.series import HOUR, MINUTE, Coverage
from controller.models import FleetSeries, TenantSeries
from controller.models.traffic import RecentRequests
from nsdash.reading.scope import ScopedQueries


class Span(StrEnum):
    HOUR = "1h"
    DAY = "24h"

    @property
    def step(self) -> int:
        return MINUTE if self == Span.HOUR else HOUR

    @property
    def steps(self) -> int:
        return 60 if self == Span.HOUR else 24


class Bucket(NamedTuple):
    start: datetime
    seconds: int
    counts: Counts | None  # None if nothing was read, which is not the same as no requests.
    minutes_missed: int = 0  # Of those that have passed.


class Timeline:
    """Turns stored series into buckets. Make one for each request."""

    def __init__(self, queries: ScopedQueries) -> None:
        self._queries, self._now = queries, queries.now.timestamp()

    @cached_property
    def _fleet(self) -> FleetSeries | None:
        return FleetSeries.objects.first()

    @cached_property
    def _coverage(self) -> Coverage:
        return self._fleet.get_coverage() if self._fleet else Coverage()

    @property
    def counted_since(self) -> datetime | None:
        return self._fleet.since if self._fleet else None

    def of_everything(self, span: Span) -> list[Bucket]:
        if self._queries.principal.limited:
            return self.of(self._queries.principal.visible(TenantSeries.objects.all()), span)
        return self.of([self._fleet] if self._fleet else [], span)

    def of(self, rows: Iterable[RecentRequests], span: Span, since: datetime | None = None) -> list[Bucket]:
        """The sum of these rows. `since` is when nsdash began to count for them."""
        summed: dict[int, Counts] = {}
        for series in (row.get_series() for row in rows):
            for start, counts in (series.minutes if span == Span.HOUR else series.hours).items():
                summed.setdefault(start, Counts()).add(counts)
        last = int(self._now // span.step * span.step)
        starts = range(last - (span.steps - 1) * span.step, last + 1, span.step)
        return [self._bucket(start, span.step, summed.get(start), since) for start in starts]

    def _bucket(self, start: int, seconds: int, counts: Counts | None, since: datetime | None) -> Bucket:
        read = self._coverage.minutes_read(start, seconds)
        # The bucket that has only just begun has had no reading yet, which is no gap while readings go on.
        is_next = start + MINUTE > self._now and not self._queries.traffic_problem
        if counts is None and (read or is_next) and not (since and start + seconds <= since.timestamp()):
            counts = Counts()
        passed = int(min(seconds, self._now - start) // MINUTE)
        return Bucket(datetime.fromtimestamp(start, UTC), seconds, counts, max(0, passed - read))
