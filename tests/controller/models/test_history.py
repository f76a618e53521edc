from datetime import timedelta

import pytest

from controller.leader import timed_work
from controller.models import Event, history
from tests.support.simulation import Simulation

pytestmark = pytest.mark.django_db


@pytest.fixture
def world():
    simulation = Simulation(history_retention=3600)
    simulation.set("a")
    Event.objects.all().delete()
    return simulation


def record(world, messages, at_once=1, **fields):
    events = [
        history.NewEvent(world.record("a").uid, world.now, "HealthChanged", message, **fields) for message in messages
    ]
    for start in range(0, len(events), at_once):
        history.record(events[start : start + at_once])
    return list(Event.objects.order_by("id").values_list("message", flat=True))


@pytest.mark.parametrize("at_once", [1, 7])
def test_flapping_is_merged_counted_and_ends_with_the_present_state(world, at_once):
    lines = record(world, ["Broken.", "Fine."] * 200 + ["Broken."], at_once)
    assert lines == [
        *["Broken.", "Fine."] * 9,
        "Fine. (The last of 191 like it since 00:00:00 UTC.)",
        "Broken. (The last of 192 like it since 00:00:00 UTC.)",
    ]


def test_messages_that_never_repeat_are_bounded_too(world):
    lines = record(world, [f"Function/f{n}" for n in range(300)])
    assert len(lines) == history.SAME_REASON and lines[-1].startswith("Function/f299 (The last of 201 ")


def test_changes_of_phase_and_slow_repeats_are_kept_as_they_are(world):
    assert record(world, ["Active."] * 50, phase="active") == ["Active."] * 50
    for _ in range(12):
        world.now += timedelta(minutes=2)
        lines = record(world, ["Broken."])
    assert lines[50:] == ["Broken."] * 12


def test_a_window_ends_on_time_after_an_entry_from_a_clock_that_ran_ahead(world):
    world.now += timedelta(days=1)
    history.record([history.NewEvent(None, world.now + timedelta(minutes=12), "Paused", "From ahead.")])
    for _ in range(12):
        world.now += timedelta(minutes=2)
        lines = record(world, ["Broken."])
    assert lines == ["From ahead.", *["Broken."] * 12]


def test_pruning_asks_to_go_on_until_nothing_old_is_left(world, monkeypatch):
    monkeypatch.setattr(timed_work, "BATCH", 2)
    record(world, map(str, range(50)))
    later = world.now + timedelta(hours=2)
    assert [world.reconciler.prune_history(later) for _ in range(3)] == [True, True, False]
    assert not Event.objects.exists()


def test_a_merged_row_counts_its_repeats_in_its_data_and_what_people_do_is_never_merged(world):
    record(world, ["Broken."] * 30, data={"to": "error"})
    assert Event.objects.latest("id").data == {"to": "error", "repeats": 21}
    assert record(world, ["Asked."] * 30, actor="nsdash")[-30:] == ["Asked."] * 30


def test_counting_repeats_takes_a_bounded_amount_of_memory(world, monkeypatch):
    monkeypatch.setattr(history, "MAX_GROUPS", 20)
    record(world, ["Broken."] * history.SAME_MESSAGE)
    record(world, map(str, range(60)))
    assert record(world, ["Broken."])[-1] == "Broken.", "Its count was not forgotten, so it was merged"
