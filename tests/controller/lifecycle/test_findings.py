"""A finding's life: its start, and its two lines of history."""

import logging
from datetime import timedelta

import pytest

from controller.findings import Finding as Found
from controller.lifecycle import findings
from controller.models import Event, StoredFinding
from controller.sandbox import fission
from tests.support.fleet import Fleet
from tests.support.simulation import LABELLED

pytestmark = pytest.mark.django_db


@pytest.fixture
def world():
    fleet = Fleet(removal_grace=0)
    fleet.set("a")
    return fleet


def life(name="a"):
    lines = Event.objects.filter(namespace__name=name, reason__startswith="Finding").order_by("id")
    return [(each.reason, each.data["reason"], each.data["objects"]) for each in lines]


def test_a_fault_at_onboarding_and_a_second_one_each_leave_a_trace_and_keep_their_start(world):
    began = world.now
    world.write(fission.trigger("a", "one", "/one", "missing"))
    world.advance(60)
    world.write(fission.trigger("a", "two", "/two", "missing"))
    assert dict(StoredFinding.objects.values_list("object", "since")) == {
        "HTTPTrigger/one": began,
        "HTTPTrigger/two": began + timedelta(seconds=60),
    }
    world.remove("HTTPTrigger", "a", "one")
    assert life() == [
        ("FindingOpened", "FunctionNotFound", ["HTTPTrigger/one"]),
        ("FindingOpened", "FunctionNotFound", ["HTTPTrigger/two"]),
        ("FindingResolved", "FunctionNotFound", ["HTTPTrigger/one"]),
    ]


def test_other_words_another_component_or_a_restart_do_not_begin_it_again(world):
    world.write(fission.function("a", "f", "no-env", "no-pkg"))
    before, starts = life(), set(StoredFinding.objects.values_list("since", flat=True))
    world.advance(60)
    world.write(fission.function("a", "f", "other-env", "other-pkg", "newdeploy"))
    world.start()
    world.dispatch()
    assert set(StoredFinding.objects.values_list("component", flat=True)) == {"executor.newdeploy"}
    assert before and (life(), set(StoredFinding.objects.values_list("since", flat=True))) == (before, starts)


def test_flapping_is_merged_and_ends_with_the_present_state(world):
    for number in range(30):
        world.write(fission.trigger("a", "t", "/t", f"missing-{number}"))
        world.remove("HTTPTrigger", "a", "t")
    world.write(fission.trigger("a", "t", "/t", "missing"))
    assert [line[0] for line in life()] == [
        *["FindingOpened", "FindingResolved"] * 2,
        "FindingResolved",
        "FindingOpened",
    ]
    assert Event.objects.filter(reason="FindingOpened").latest("id").data["repeats"] == 29


def test_many_of_one_cause_are_one_line_in_the_history_and_the_log(world, caplog, django_capture_on_commit_callbacks):
    found = [Found("error", "Lost", f"Function/f{number}", "It is lost.\nA line of a log.", "") for number in range(50)]
    with caplog.at_level(logging.INFO, "controller"), django_capture_on_commit_callbacks(execute=True):
        [entry] = findings.replace({world.record("a"): {"mine": found}}, world.now)
    assert entry.message.endswith("Function/f4 and 45 more. The first: It is lost.") and entry.data["count"] == 50
    assert [(each.namespace, each.event, each.reason) for each in caplog.records] == [("a", "FindingOpened", "Lost")]


def test_offboarding_ends_a_finding_without_calling_it_cured(world):
    world.write(fission.trigger("a", "t", "/t", "missing"))
    world.set("a", {})
    world.advance(1)
    assert Event.objects.get(reason="FindingResolved").message.endswith("is no longer checked.")
    assert not StoredFinding.objects.exists()


def test_a_blocked_deletion_is_opened_once_however_often_it_is_looked_at(world):
    for number in range(3):
        world.set("a", LABELLED | {"n": str(number)}, deleting=1, finalizers=["example.com/keep"])
    assert life() == [("FindingOpened", "TerminationBlocked", ["Namespace/a"])]
