"""Totals for charts: the last hour by the minute, and the last day by the hour."""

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


class Coverage(msgspec.Struct):
    """The minutes of the last day in which every pod's metrics were read. They tell "no requests" from "not known"."""

    minutes: dict[int, int] = {}  # For each hour, by the time at which it begins, one bit for each minute.

    def add(self, start: float, end: float) -> None:
        for minute in range(int(start // MINUTE), int(end // MINUTE) + 1):
            hour = minute // 60 * HOUR
            self.minutes[hour] = self.minutes.get(hour, 0) | 1 << minute % 60
        self.minutes = {hour: bits for hour, bits in self.minutes.items() if hour > end - DAY}

    def minutes_read(self, start: int, seconds: int) -> int:
        """How many minutes of one bucket were read. It is a minute or an hour long."""
        bits = self.minutes.get(start // HOUR * HOUR, 0)
        return bits.bit_count() if seconds == HOUR else bits >> start % HOUR // MINUTE & 1
