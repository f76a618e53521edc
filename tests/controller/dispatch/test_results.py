"""Storing answers, while the statuses change under them or the store fails."""

import pytest
from django.db import OperationalError

from controller.lifecycle import actions
from controller.models import ComponentStatus, Event, Namespace, WrittenKind
from tests.support.simulation import Simulation


@pytest.fixture
def world(db, monkeypatch):
    simulation = Simulation(removal_grace=0)
    monkeypatch.setattr("django.utils.timezone.now", lambda: simulation.now)
    simulation.set("a")
    simulation.dispatch()
    actions.resync(Namespace.objects.all(), "test")
    return simulation


def statuses(column):
    return dict(ComponentStatus.objects.values_list("component", column))


def test_a_transaction_that_is_tried_again_counts_and_records_a_failure_once(world, monkeypatch):
    def fail(*_, **__):
        raise OperationalError

    [(job, names)] = world.claim()
    world.failing = {("a", "moody")}
    with monkeypatch.context() as patch, pytest.raises(OperationalError):
        patch.setattr(WrittenKind.objects, "bulk_create", fail)  # The last write of the transaction.
        world.answer(job, names)
    world.answer(job, names)
    assert (statuses("attempts")["moody"], Event.objects.filter(reason="ComponentFailed").count()) == (1, 1)


def test_a_slow_components_answer_during_the_next_round_is_not_lost(world):
    [(first, _)] = world.claim()
    world.answer(first, ["last"], running=["moody"])
    actions.resync(Namespace.objects.all(), "test")
    [(second, names)] = world.claim()
    world.failing = {("a", "moody")}
    world.answer(first, ["moody"], late=True)
    world.answer(second, names)
    assert (names, world.record("a").phase) == (["last"], "failed")


def test_statuses_that_were_reset_during_the_round_get_its_answer(world):
    [(job, names)] = world.claim()
    world.set("a", {})
    world.advance(1)
    world.set("a")
    assert set(statuses("state").values()) == {"pending"}
    world.answer(job, names)
    assert set(statuses("state").values()) == {"ready"}
