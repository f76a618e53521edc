"""Which symptom a function has after a run of readings, 15 seconds apart."""

import pytest

from controller.config import Config
from controller.fission.objects import Function
from controller.fission.traffic.counts import Counts
from controller.fission.traffic.series import Series
from controller.fission.traffic.window import Window, diagnose, diagnose_totals
from controller.sandbox import fission
from tests.support.objects import from_manifest, make

QUIET = [None] * 40  # Twice the window.


def got(ok=0, failed=0, refused=0, abandoned=0, other=0, cold=0, no_pod=0, seconds=0):
    requests = ok + failed + refused + abandoned + other
    return Counts(requests, ok, failed, refused, abandoned, cold, no_pod, seconds, seconds, 500 if failed else 0)


def symptom_after(readings, executor="poolmgr", config=None, **spec):
    manifest = fission.function("a", "f", "e", "p", executor)
    manifest["spec"] |= spec
    function, window, symptom = from_manifest(manifest), Window(), None
    for number, counts in enumerate(readings):
        now = 1000 + 15 * number
        window.expire(now - 300)
        if counts:
            window.add(now, counts)
        symptom = diagnose(window, function, symptom, config or Config())
    return symptom


def verdict(readings, **options):
    symptom = symptom_after(readings, **options)
    return f"{symptom.severity} {symptom.reason}" if symptom else "ok"


@pytest.mark.parametrize(
    ("readings", "expected"),
    [
        ([got(failed=2)], "ok"),
        ([got(failed=2), *QUIET, got(failed=2)], "ok"),
        ([got(failed=1)] * 3, "error RequestsFailing"),
        ([got(ok=3, failed=3)], "error RequestsFailing"),
        ([got(ok=4, failed=3)], "warning RequestsFailing"),
        ([got(ok=57, failed=3)], "warning RequestsFailing"),
        ([got(ok=58, failed=3)], "ok"),
        ([got(other=500)], "ok"),
        ([got(other=100, failed=3)], "ok"),
        ([got(abandoned=3)], "error RequestsFailing"),
        ([got(ok=1, abandoned=30)], "ok"),
        ([got(abandoned=1, no_pod=1), got(ok=1, cold=1)], "ok"),
        ([got(failed=2, cold=2), got(abandoned=1, no_pod=1)], "error RequestsFailing"),
        ([got(refused=9), got(ok=1)], "warning RequestsRefused"),
        ([got(abandoned=3, no_pod=3)], "error ColdStartFailing"),
        ([got(ok=1, cold=1), got(failed=3, no_pod=3)], "error ColdStartFailing"),
        ([got(abandoned=1, no_pod=1), got(failed=3, cold=1)], "error RequestsFailing"),
        ([got(ok=2, refused=4)], "error RequestsRefused"),
        ([got(ok=20, refused=4)], "warning RequestsRefused"),
    ],
)
def test_the_share_of_failed_requests_decides(readings, expected):
    assert verdict(readings) == expected


@pytest.mark.parametrize(
    ("readings", "expected"),
    [
        ([got(failed=3), *QUIET], "error RequestsFailing"),
        ([got(ok=2, failed=5), *QUIET], "error RequestsFailing"),
        ([got(failed=3), *QUIET, got(other=50), *QUIET], "error RequestsFailing"),  # A 404 is no success.
        ([got(failed=3), *QUIET, got(failed=1)], "error RequestsFailing"),
        ([got(failed=3), *QUIET, got(ok=1)], "ok"),
        ([got(failed=30), got(ok=1)], "ok"),
        ([got(ok=5, failed=1), got(failed=30), got(ok=1, failed=2), got(ok=1)], "ok"),
        ([got(ok=9, failed=3), *QUIET], "ok"),  # A warning does not outlast its window.
        # One success does not clear a function that fails on and off.
        ([got(failed=3), got(ok=1), got(failed=3), got(ok=1)], "error RequestsFailing"),
        ([got(failed=3), got(ok=1), got(failed=3), got(ok=1), *QUIET], "ok"),
        ([got(ok=1, failed=9), *[got(ok=9, failed=1)] * 5], "warning RequestsFailing"),
    ],
)
def test_an_error_lasts_until_a_request_succeeds(readings, expected):
    assert verdict(readings) == expected


def test_a_429_under_another_executor_is_the_functions_own_answer():
    assert verdict([got(refused=30)], executor="newdeploy") == "ok"


def test_the_thresholds_are_settings():
    strict = Config(traffic_min_failures=1, traffic_error_percent=2, traffic_warning_percent=1)
    assert verdict([got(ok=49, failed=1)], config=strict) == "error RequestsFailing"
    assert verdict([got(ok=99, failed=1)], config=strict) == "warning RequestsFailing"


@pytest.mark.parametrize(("seconds", "times_out"), [(6.1, True), (0.3, False)])
def test_failures_that_take_the_whole_timeout_are_told_apart(seconds, times_out):
    assert symptom_after([got(failed=3, seconds=seconds)], functionTimeout=2).times_out == times_out


@pytest.mark.parametrize(
    ("readings", "spec", "expected"),
    [
        ([got(ok=1, cold=1)] * 7, {}, "warning PodsNotReused"),
        ([got(ok=3, cold=3), got(ok=4, cold=4)], {}, "warning PodsNotReused"),
        ([*[got(ok=1, cold=1)] * 7, *QUIET], {}, "warning PodsNotReused"),
        ([*[got(ok=1, cold=1)] * 7, got(ok=2)], {}, "ok"),
        ([got(ok=1, cold=1), *[got(ok=1)] * 6], {}, "ok"),
        ([got(ok=30, cold=30)], {}, "ok"),  # All at once.
        ([got(ok=3, cold=3), got(ok=30, cold=27)], {}, "ok"),
        ([got(ok=1, cold=1), None] * 7, {"idletimeout": 20}, "ok"),
        ([got(ok=1, cold=1)] * 7, {"onceOnly": True}, "ok"),
    ],
)
def test_new_pods_are_a_fault_only_while_older_ones_could_have_served(readings, spec, expected):
    assert verdict(readings, **spec) == expected


@pytest.mark.parametrize(
    ("counts", "verdict"),
    [
        (Counts(requests=9, failed=9, status=500), ("error", "RequestsFailing")),
        (Counts(requests=9, failed=8, succeeded=1, status=500), ("warning", "RequestsFailing")),
        (Counts(requests=9, abandoned=9, failed_cold_starts=9), ("error", "ColdStartFailing")),
        (Counts(requests=900, failed=9, succeeded=891), None),
        (Counts(requests=2, failed=2), None),
    ],
)
def test_totals_are_an_error_only_if_nothing_has_ever_succeeded(counts, verdict):
    symptom = diagnose_totals(counts, make(Function, "f"), "", Config())
    assert (symptom and (symptom.severity, symptom.reason)) == verdict


def test_a_series_keeps_an_hour_of_minutes_and_a_day_of_hours():
    series, end = Series(), 3 * 86400
    for at in range(0, end, 30):
        series.add(at, got(ok=1))
    assert (len(series.minutes), len(series.hours), series.last_hour(end - 30).requests) == (60, 24, 120)
    assert series.last_hour(end + 3600).requests == 0
