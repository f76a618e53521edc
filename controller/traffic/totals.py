"""Adds a reading to the totals of each tenant and of the fleet, which charts, lists and reports show."""

from collections.abc import Mapping
from datetime import UTC, date, datetime

import msgspec

from controller.database.db import upsert
from controller.fission.traffic.counts import Counts
from controller.models import FleetSeries, FunctionTraffic, TenantSeries, TenantTraffic

RECOUNTED_AT_ONCE = 2000


def add_to_tenants(by_uid: Mapping[str, Counts], now: datetime) -> None:
    """Call this in a transaction."""
    series = TenantSeries.objects.in_bulk(by_uid)
    days = {row.namespace_id: row for row in TenantTraffic.objects.filter(namespace__in=by_uid, day=day_of(now))}
    for uid, counts in by_uid.items():
        series.setdefault(uid, TenantSeries(namespace_id=uid)).add(counts, now)
        day = days.setdefault(uid, TenantTraffic(namespace_id=uid, day=day_of(now)))
        day.requests += counts.requests
        day.failed += counts.failed
        day.refused += counts.refused
        day.cold_starts += counts.cold_starts
    upsert(list(series.values()), "namespace")
    upsert(list(days.values()), "namespace", "day")


def with_reading(counts: Counts, read_since: datetime | None, now: datetime) -> FleetSeries | None:
    """The fleet's row with one more reading, or None if that changes nothing.

    `read_since` is the start of the time that the reading covers. It is None if some pod could not be read.
    """
    fleet = FleetSeries.objects.first() or FleetSeries(since=now)
    before = fleet.series, fleet.coverage
    if counts != Counts():
        fleet.add(counts, now)
    if read_since:
        coverage = fleet.get_coverage()
        coverage.add(read_since.timestamp(), now.timestamp())
        fleet.coverage = msgspec.json.encode(coverage).decode()
    return fleet if (fleet.series, fleet.coverage) != before else None


def recounted(model: type[FunctionTraffic | TenantSeries], now: datetime) -> list[FunctionTraffic | TenantSeries]:
    """The rows that have had no request since an hour left the last day, with their totals brought up to date."""
    rows: list[FunctionTraffic | TenantSeries] = list(model.objects.filter(recount_at__lte=now)[:RECOUNTED_AT_ONCE])
    for row in rows:
        row.recount(now, row.get_series())
    return rows


def day_of(moment: datetime) -> date:
    return moment.astimezone(UTC).date()
