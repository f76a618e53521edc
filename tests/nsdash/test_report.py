"""What each tenant used, and how long it was in error."""

import random
from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from controller.config import Config
from controller.database.db import writing
from controller.fission.control_plane import as_bits
from controller.fission.traffic.counts import Counts
from controller.lifecycle import records
from controller.models import Namespace, history
from controller.traffic.storing import TrafficStore
from nsdash.reading.report import seconds_covered


def report(client, since="7d"):
    return {row["tenant"]: row for row in client.get("/api/v1/report", {"since": since}).json()["items"]}


def test_time_that_is_in_several_intervals_counts_once():
    chance = random.Random(1)

    def at(second):
        return datetime.fromtimestamp(second, UTC)

    for _ in range(300):
        spans = [sorted(chance.choices(range(60), k=2)) for _ in range(chance.randrange(6))]
        start, end = chance.choices(range(60), k=2)
        seconds = {second for began, ended in spans for second in range(began, ended)} & set(range(start, end))
        assert seconds_covered([(at(a), at(b)) for a, b in spans], at(start), at(end)) == len(seconds)


def test_requests_are_null_until_traffic_is_read_and_then_those_of_the_days_asked_for(as_user):
    client = as_user("viewer", "mine")
    assert [(name, row["functions"], row["requests"]) for name, row in report(client).items()] == [("mine", 1, None)]
    store = TrafficStore(Config(), writing, dict)
    for days, counts in ((10, Counts(100, 100)), (2, Counts(5, 3, failed=2))):
        store.add({("mine", "f"): counts}, timezone.now() - timedelta(days=days), is_complete=True)
    totals = [
        (row["requests"], row["failed"]) for since in ("1h", "7d", "20d") for row in report(client, since).values()
    ]
    assert totals == [(0, 0), (5, 2), (105, 2)]


def test_a_tenant_that_flaps_and_meets_an_outage_has_each_second_counted_once(fleet, as_user):
    start = timezone.now() - timedelta(hours=3)
    Namespace.objects.update(first_seen=start, health="ok", error_since=None, depends_on=as_bits(["router"]))
    record = fleet.record("mine")
    for number in range(60):  # Far more often than the history keeps.
        record.health = "ok" if number % 2 else "error"
        records.save([record], [], start + timedelta(seconds=10 * number))
    history.record(
        history.NewEvent(None, start + timedelta(seconds=second), reason, "", {"service": "router"})
        for second, reason in ((580, "FissionUnavailable"), (700, "FissionRecovered"))
    )
    rows = report(as_user("viewer"))
    assert (rows["mine"]["seconds_in_error"], rows["hidden-tenant"]["seconds_in_error"]) == (300 + 110, 120)


@pytest.mark.parametrize("since", ["soon", "2999-01-01"])
def test_a_bad_start_is_refused_by_name(as_user, since):
    response = as_user("viewer").get("/api/v1/report", {"since": since})
    assert response.status_code == 400 and "`since`" in response.json()["detail"]
