"""One function's totals for charts: the last hour by the minute, and the last day by the hour."""

import msgspec

from controller.fission.traffic.counts import Counts, total

MINUTE, HOUR, DAY = 60, 3600, 86400

Buckets = dict[int, Counts]  # By the time at which each begins. One in which nothing happened is left out.


class Series(msgspec.Struct):
    minutes: Buckets = {}
    hours: Buckets = {}

    def add(self, at: float, counts: Counts) -> None:
        self.minutes.setdefault(int(at // MINUTE * MINUTE), Counts()).add(counts)
        self.hours.setdefault(int(at // HOUR * HOUR), Counts()).add(counts)
        self.minutes, self.hours = self.minutes_until(at), self.hours_until(at)

    def minutes_until(self, now: float) -> Buckets:
        return {start: counts for start, counts in self.minutes.items() if start > now - HOUR}

    def hours_until(self, now: float) -> Buckets:
        return {start: counts for start, counts in self.hours.items() if start > now - DAY}

    def last_hour(self, now: float) -> Counts:
        return total(self.minutes_until(now).values())
