import pytest

from controller.contract.writes import Action, Address, Write
from controller.dispatch import claims, results
from controller.dispatch.jobs import AttemptResult, RoundResult
from controller.lifecycle import actions, records
from controller.lifecycle.queue import CLAIM_DURATION, backoff
from controller.models import Namespace, Priority
from tests.support.simulation import LABELLED, Simulation

pytestmark = pytest.mark.django_db


@pytest.fixture
def world(monkeypatch):
    simulation = Simulation()
    monkeypatch.setattr("django.utils.timezone.now", lambda: simulation.now)
    return simulation


def test_a_claimed_namespace_goes_to_nobody_else_and_changes_meanwhile_merge(world):
    world.set("a")
    [(job, names)] = world.claim()
    for _ in range(3):
        actions.resync(Namespace.objects.all(), "test")
    assert world.claim() == []
    world.answer(job, names)
    assert (world.record("a").observed_generation, len(world.claim())) == (1, 1)


def test_a_change_during_a_round_is_not_put_off_until_a_components_recheck(world):
    """The change's clock is ahead of the one that the answer is stored with, as after a wait for the lock."""
    world.set("a")
    [(job, names)] = world.claim()
    stored_at = world.now
    world.advance(0.01)
    actions.resync(Namespace.objects.all(), "test")
    outcomes = {name: AttemptResult("ready", recheck_in=3600) for name in names}
    results.store([RoundResult(job, outcomes)], world.components, world.config, stored_at)
    world.dispatch()
    assert world.record("a").observed_generation == 2


def test_an_answer_is_dropped_once_its_claim_has_expired(world):
    world.set("a")
    [(frozen, names)] = world.claim()
    world.advance(CLAIM_DURATION.seconds + 1)
    world.dispatch()
    world.failing = {("a", "moody")}
    world.answer(frozen, names)
    assert world.record("a").phase == "active"


def test_a_new_tenant_goes_ahead_of_a_fleet_wide_resync(world):
    for number in range(claims.BATCH + 5):
        world.set(f"old-{number}")
    world.dispatch()
    actions.resync(Namespace.objects.all(), "test")
    world.advance(1)
    world.set("new")
    assert world.claim()[0][0].record.name == "new"


def test_a_tenant_that_keeps_changing_keeps_its_place_behind_a_backlog(world):
    others = [f"other-{number}" for number in range(3 * claims.BATCH)]
    for name in ("busy", *others):
        world.set(name)
    world.dispatch()
    served = []
    for second in range(6):
        world.advance(1)
        records.request_all(Namespace.objects.filter(name__in=others, due_at=None), world.now, Priority.URGENT)
        world.advance(0.5)
        world.set("busy", LABELLED | {"second": str(second)})
        for job, names in world.claim():
            world.answer(job, names)
            served.append(job.record.name)
    assert "busy" in served


def test_neither_further_changes_nor_new_tenants_silence_the_alarm_for_a_queue_that_does_not_move(world):
    world.set("a")
    for second in range(25):
        world.reconciler.wake_due(world.now)
        world.advance(1)
        world.set("a", LABELLED | {"second": str(second)})
        world.set(f"new-{second}")
    assert world.reconciler.is_stalled(world.now)
    world.dispatch()
    world.reconciler.wake_due(world.now)
    assert not world.reconciler.is_stalled(world.now)


def test_a_generation_is_observed_only_once_the_slow_component_has_answered_for_it(world):
    world.set("a")
    [(first, _)] = world.claim()
    world.answer(first, ["last"], running=["moody"])
    actions.resync(Namespace.objects.all(), "test")
    world.dispatch()
    world.answer(first, ["moody"], late=True)
    assert world.record("a").observed_generation < 2
    world.dispatch()
    assert world.record("a").observed_generation == 2


@pytest.mark.parametrize(("attempts", "longest"), [(1, 1), (2, 2), (5, 16), (6, 30), (10_000, 30)])
def test_backoff_doubles_from_one_second_to_the_interval_with_jitter(attempts, longest):
    waits = {backoff(attempts, 30).total_seconds() for _ in range(20)}
    assert len(waits) > 1 and all(0.8 * longest <= wait <= longest for wait in waits)


def test_a_slow_answer_that_lands_inside_a_newer_round_does_not_swallow_the_change(world):
    world.set("a")
    [(first, _)] = world.claim()
    world.answer(first, ["last"], running=["moody"])
    actions.resync(Namespace.objects.all(), "test")
    [(second, names)] = world.claim()
    world.answer(first, ["moody"], late=True)
    world.answer(second, names)
    assert world.record("a").observed_generation == 1
    assert [names for _, names in world.claim()] == [["moody"]]


def test_a_retry_under_a_pause_runs_every_component(world):
    world.failing = {("a", "moody")}
    world.set("a")
    actions.pause(Namespace.objects.all(), actions.Pause("test", "", None))
    world.dispatch()
    world.advance(1)
    assert [names for _, names in world.claim()] == [["moody", "last"]]


@pytest.mark.parametrize("during_the_round", [True, False])
def test_a_slow_components_answer_from_before_a_sweep_is_not_its_last(world, during_the_round):
    world.set("a")
    [(job, _)] = world.claim()
    if during_the_round:
        records.sweep(world.now)
    world.answer(job, ["last"], running=["moody"])
    if not during_the_round:
        records.sweep(world.now)
    world.dispatch()
    world.answer(job, ["moody"], late=True)
    assert [names for _, names in world.claim()] == [["moody"]]


def test_what_a_frozen_worker_wrote_after_its_claim_expired_is_looked_at_again(world):
    world.set("a")
    [(frozen, _)] = world.claim()
    world.advance(CLAIM_DURATION.seconds + 1)
    world.dispatch()
    made = [Write(Action.CREATE, Address.at("v1", "ResourceQuota", "a", "unwanted"))]
    results.store(
        [RoundResult(frozen, {"moody": AttemptResult("ready", made=made)})], world.components, world.config, world.now
    )
    assert len(world.claim()) == 1
