"""From the text of /metrics to what each function did, across replicas, restarts and failed readings."""

import random
from collections import Counter

import pytest

from controller.fission.traffic.counters import PodCounters, used_lines
from controller.fission.traffic.counts import Counts
from controller.fission.traffic.fleet import NO_ROUTER, Fleet
from controller.fission.workloads import FissionPod
from tests.support.objects import make

F = ("a", "f")


def calls(count, code=200, name="f", path="/f", metric="fission_function_calls_total"):
    return f'{metric}{{code="{code}",function_name="{name}",function_namespace="a",method="GET",path="{path}"}} {count}'


def lines(*texts):
    return used_lines("\n".join(texts).encode())


def router(name, created=0, **fields):
    pod = make(FissionPod, name, service="router", cause=fields.pop("cause", ""), trouble="", **fields)
    pod.uid, pod.created = name, created
    return pod


def test_the_first_reading_is_a_baseline_and_a_new_series_has_grown_from_zero():
    pod = PodCounters(from_zero=False)
    assert pod.read(lines(calls(900))) == {}
    assert pod.read(lines(calls(900))) == {}
    seconds = calls(6.5, 500, metric="fission_function_overhead_seconds_sum")
    assert pod.read(lines(calls(902), calls(3, 500), calls(1, 404), calls(2, 429), calls(1, 499), seconds)) == {
        F: Counts(
            requests=9, succeeded=2, failed=3, refused=2, abandoned=1, seconds=6.5, failed_seconds=6.5, status=500
        )
    }


@pytest.mark.parametrize(
    ("after", "requests"),
    [
        ([calls(2), calls(7, 500), "process_start_time_seconds 100"], 9),  # One counter fell.
        ([calls(12), "process_start_time_seconds 100"], 12),  # One series vanished.
        ([calls(10), calls(6, 500), "process_start_time_seconds 400"], 16),  # Only the start time shows it.
        ([calls(10), calls(6, 500), "process_start_time_seconds 101"], 1),  # No restart.
    ],
)
def test_after_a_restart_every_series_has_grown_from_zero(after, requests):
    pod = PodCounters(from_zero=False)
    pod.read(lines(calls(10), calls(5, 500), "process_start_time_seconds 100"))
    assert pod.read(lines(*after))[F].requests == requests


def test_a_tenants_path_cannot_forge_a_line_or_a_label():
    path = r"/x\",function_namespace=\"b\"} 5\nfission_function_calls_total{"
    assert PodCounters(from_zero=True).read(lines(calls(1, path=path))) == {F: Counts(requests=1, succeeded=1)}


def test_buckets_and_the_count_of_errors_are_not_counted_again():
    others = ("errors_total", "overhead_seconds_bucket", "overhead_seconds_count", "overhead_seconds", "calls_total_x")
    assert lines(*(calls(3, 500, metric=f"fission_function_{each}") for each in others)) == []


@pytest.mark.parametrize(
    "bad", [calls("NaN"), calls("+Inf"), calls(-1), calls("many"), "fission_function_calls_total{a"]
)
def test_an_answer_that_cannot_be_parsed_is_a_problem_and_loses_nothing(bad):
    fleet, pods = Fleet(1000, 300), [router("r")]
    fleet.add(pods, {"r": lines(calls(1))}, 1000)
    failed = fleet.add(pods, {"r": lines(bad)}, 1015)
    assert failed.growth == {} and "cannot read the metrics of pod" in failed.problem
    assert fleet.add(pods, {"r": lines(calls(4))}, 1030).growth[F].requests == 3


def test_the_overflow_series_makes_the_reading_incomplete():
    overflow = 'fission_function_calls_total{otel_metric_overflow="true"} 7'
    fleet, pods = Fleet(1000, 300), [router("r")]
    for now in (1000, 1015):
        assert "limit of series" in fleet.add(pods, {"r": lines(calls(1), overflow)}, now).problem


def test_only_a_pod_that_gets_requests_must_answer():
    fleet, old, new = Fleet(1000, 300), router("old"), router("new", 1010, cause="is starting")
    assert fleet.add([], {}, 1000).problem == NO_ROUTER
    assert fleet.add([old, new], {"old": lines(calls(50)), "new": "refused"}, 1015).problem == ""
    old.deleting, new.cause = 1020, ""
    reading = fleet.add([old, new], {"old": "refused", "new": lines(calls(2), "process_start_time_seconds 1012")}, 1030)
    assert (reading.growth[F].requests, reading.problem) == (2, "")
    assert fleet.add([new], {"new": "refused"}, 1045).problem.endswith("/new: refused.")


def test_a_new_pod_that_does_not_say_when_it_started_is_only_a_baseline():
    assert Fleet(1000, 300).add([router("new", 1010)], {"new": lines(calls(50, 500))}, 1015).growth == {}


def test_what_was_counted_during_a_long_gap_is_too_old_to_use():
    fleet, pods = Fleet(1000, 300), [router("r")]
    fleet.add(pods, {"r": lines(calls(1, 500))}, 1000)
    assert fleet.add(pods, {"r": lines(calls(90, 500))}, 2000).growth == {}
    assert fleet.add(pods, {"r": lines(calls(91, 500))}, 2015).growth[F].failed == 1


@pytest.mark.parametrize("seed", range(20))
def test_every_request_is_counted_once_across_replicas_restarts_and_failed_readings(seed):
    rng, fleet, pods = random.Random(seed), Fleet(0, 10_000), [router("x", 1), router("y", 1)]
    counters, starts, sent, seen = {"x": Counter(), "y": Counter()}, {"x": 1, "y": 1}, Counter(), Counter()
    for now in range(10, 600, 10):
        answers = {}
        for pod, counter in counters.items():
            for name in rng.choices("fgh", k=rng.randrange(4)):
                counter[name, rng.choice((200, 500))] += 1
                sent[name] += 1
            texts = [calls(count, code, name) for (name, code), count in counter.items()]
            answers[pod] = lines(*texts, f"process_start_time_seconds {starts[pod]}")
            if now < 500 and rng.random() < 0.2:
                answers[pod] = "no answer"
            elif rng.random() < 0.15:  # It restarts just after it was read, so it loses no count.
                counter.clear()
                starts[pod] = now
        seen.update({name: counts.requests for (_, name), counts in fleet.add(pods, answers, now).growth.items()})
    assert seen == sent
