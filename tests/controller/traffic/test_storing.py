"""A cause that only the executor's log shows must outlast that line, since nsdash reads only the log's end."""

from datetime import timedelta

import pytest

from controller.database.db import writing
from controller.fission.traffic.counts import Counts
from controller.fission.traffic.executor_log import LoggedError, limit_key
from controller.models import FunctionTraffic
from controller.sandbox import fission
from controller.traffic.storing import TrafficStore
from tests.support.fleet import Fleet

INTERVAL = timedelta(seconds=15)
READINGS_IN_A_WINDOW = 20
FAILURES = {"requests": 5, "failed": 5, "status": 500}
CAUSES = {"cold start": ("shop", "Function/f"), "limit": limit_key("uid-of-f")}


class Readings:
    """One pooled function, whose readings return the causes that its symptom then names."""

    def __init__(self):
        self.fleet, self.log = Fleet(), {}
        function = fission.function("shop", "f", "env", "pkg")
        function["metadata"]["uid"] = "uid-of-f"
        self.fleet.set("shop")
        self.fleet.add(fission.environment("shop", "env"), fission.package("shop", "pkg", "env"), function)
        self.fleet.dispatch()
        self.now = self.fleet.now
        self.store = TrafficStore(self.fleet.config, writing, lambda: self.log)

    def logs(self, cause):
        self.log[CAUSES[cause]] = LoggedError("no module named cart", self.now.timestamp() + 1)

    def read(self, **counts):
        self.now += INTERVAL
        self.store.add({("shop", "f"): Counts(**counts)} if counts else {}, self.now, is_complete=True)
        symptom = FunctionTraffic.objects.get().get_symptom()
        if symptom.reason == "ColdStartFailing" and symptom.executor_error == "no module named cart":
            return "cold start"
        return "limit" if symptom.is_at_limit else symptom.reason


@pytest.fixture
def readings(db):
    return Readings()


@pytest.mark.parametrize("cause", CAUSES)
def test_a_cause_stays_when_other_lines_push_it_out_of_the_log(readings, cause):
    readings.logs(cause)
    assert readings.read(**FAILURES) == cause
    readings.log.clear()
    assert [readings.read(**FAILURES), readings.read()] == [cause, cause]


@pytest.mark.parametrize("cause", CAUSES)
def test_a_cause_stays_when_the_callers_go_away(readings, cause):
    readings.logs(cause)
    readings.read(**FAILURES)
    readings.read(**FAILURES)
    assert {readings.read() for _ in range(2 * READINGS_IN_A_WINDOW)} == {cause}


@pytest.mark.parametrize("cause", CAUSES)
def test_one_old_line_does_not_explain_failures_for_ever(readings, cause):
    readings.logs(cause)
    named = [readings.read(**FAILURES) for _ in range(READINGS_IN_A_WINDOW + 1)]
    assert named == [cause] * READINGS_IN_A_WINDOW + ["RequestsFailing"]


def test_a_cold_start_that_succeeds_ends_that_cause(readings):
    readings.logs("cold start")
    readings.read(**FAILURES)
    readings.log.clear()
    assert readings.read(**FAILURES, cold_starts=1) == "RequestsFailing"


def test_an_ended_cause_does_not_return_when_that_cold_start_is_forgotten(readings):
    readings.logs("cold start")
    readings.read(**FAILURES)
    readings.read(**FAILURES, cold_starts=1)
    readings.read(**FAILURES)
    assert {readings.read() for _ in range(2 * READINGS_IN_A_WINDOW)} == {"RequestsFailing"}
