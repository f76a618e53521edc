"""Series, their gaps, and the geometry of charts."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from controller.config import Config
from controller.database.db import writing
from controller.fission.traffic.counts import Counts
from controller.fission.traffic.series import HOUR, MINUTE, Coverage
from controller.models import Cluster, FunctionTraffic, Namespace, TenantSeries
from controller.traffic.storing import TrafficStore
from nsdash.access.models import Role
from nsdash.access.principal import Principal
from nsdash.pages import charts
from nsdash.reading import ScopedQueries
from nsdash.reading.series import Bucket, Span, Timeline

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)


def test_coverage_has_exactly_the_minutes_that_readings_spanned():
    chance = random.Random(1)
    for _ in range(100):
        coverage, read, now = Coverage(), set(), chance.randrange(10**9)
        for _ in range(30):
            start = now + chance.choice([0, chance.randrange(HOUR // 2)])
            now = start + chance.randrange(300)
            coverage.add(start, now)
            read |= set(range(start // MINUTE, now // MINUTE + 1))
        minutes = range(min(read) - 70, max(read) + 70)
        assert {minute for minute in minutes if coverage.minutes_read(minute * MINUTE, MINUTE)} == read
        assert sum(coverage.minutes_read(hour * HOUR, HOUR) for hour in {minute // 60 for minute in minutes}) == len(
            read
        )


@pytest.fixture
def store(fleet):
    Namespace.objects.update(first_seen=NOON - timedelta(days=1))
    Cluster.objects.update(traffic_problem="")
    return TrafficStore(Config(), writing, dict)


def last_minutes(count, now, principal=None):
    queries = ScopedQueries(principal or Principal("a", Role.VIEWER))
    queries.now = now
    return [each.counts and each.counts.requests for each in Timeline(queries).of_everything(Span.HOUR)[-count:]]


def test_a_quiet_minute_is_zero_and_one_that_was_not_read_is_a_gap(store):
    def read(minute, requests=0, is_complete=True):
        growth = {("mine", "f"): Counts(requests, requests)} if requests else {}
        store.add(growth, NOON + timedelta(minutes=minute), is_complete=is_complete)

    read(0, 5)
    read(2)
    for minute in range(3, 10):
        read(minute, is_complete=False)
    read(10, 7)
    assert last_minutes(12, NOON + timedelta(minutes=10, seconds=5)) == [None, 5, 0, 0, *[None] * 7, 7]


def test_a_limited_viewer_sees_the_sum_of_only_their_tenants(store, as_user):
    store.add(
        {("mine", "f"): Counts(3, 3), ("hidden-tenant", "f"): Counts(40, 40)}, datetime.now(UTC), is_complete=True
    )
    assert "43 requests" in as_user("viewer").get("/").text
    page = as_user("viewer", "mine").get("/").text
    assert "3 requests" in page and "43 requests" not in page


def test_the_totals_that_lists_sort_by_forget_what_is_over_a_day_old(store):
    store.add({("mine", "f"): Counts(4, 3, failed=1)}, NOON, is_complete=True)
    store.add({("mine", "f"): Counts(2, 2)}, NOON + timedelta(hours=5), is_complete=True)
    for hours, totals in ((23, (6, 1)), (24, (2, 0)), (29, (0, 0))):
        store.add({}, NOON + timedelta(hours=hours), is_complete=True)
        for model in (FunctionTraffic, TenantSeries):
            assert model.objects.values_list("requests", "failed").get() == totals


def test_every_bar_fits_under_a_round_axis_and_none_with_a_value_is_invisible():
    chance = random.Random(2)
    for _ in range(200):
        most = 10 ** chance.randrange(10)
        values = [chance.choice([None, 0, chance.randrange(most + 1)]) for _ in range(24)]
        buckets = [
            Bucket(
                NOON + timedelta(hours=hour),
                HOUR,
                None if value is None else Counts(value, seconds=value * max(most / 1e7, 1e-3)),
            )
            for hour, value in enumerate(values)
        ]
        for measure in (charts.REQUESTS, charts.LATENCY):
            chart = charts.draw(measure, buckets)
            assert all(chart.top <= bar.y <= bar.y + bar.height == chart.bottom for bar in chart.bars)
            assert [(bar.is_gap, bar.height > 0) for bar in chart.bars] == [(v is None, bool(v)) for v in values]
            assert len({label for _, label in chart.levels}) == 3


def test_a_bar_says_its_exact_value_what_was_missed_and_what_changed():
    bucket = Bucket(NOON, HOUR, Counts(12345, failed=123), minutes_missed=4)
    changes = [(NOON + timedelta(minutes=59), "Function/f was changed."), (NOON + timedelta(hours=1), "Later.")]
    [bar] = charts.draw(charts.FAILURES, [bucket], changes).bars
    assert bar.text == "12:00 to 13:00 UTC: 123 failed of 12,345 (1.0%). 4 minutes not read. Function/f was changed."
    assert bar.has_changes
