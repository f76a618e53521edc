"""A workload's change runs only the executors."""

from datetime import timedelta

import pytest

from controller.components.executor import EXECUTORS
from controller.models import ComponentStatus, Namespace
from controller.sandbox import fission
from tests.support.fleet import Fleet

pytestmark = pytest.mark.django_db
ORPHAN = {"executorType": "newdeploy", "functionUid": "gone", "functionName": "f", "environmentUid": "gone"}


def fleet(**settings):
    world = Fleet(**settings)
    world.set("a")
    world.dispatch()
    world.add(fission.deployment("a", "left", ORPHAN))
    return world


def test_only_the_executors_run_and_health_follows_them_and_the_others():
    world = fleet()
    before = world.record("a")
    [(job, names)] = world.claim()
    world.answer(job, names)
    after = world.record("a")
    assert tuple(names) == EXECUTORS and before.observed_generation < after.observed_generation == after.generation
    assert (before.health, after.health, ComponentStatus.objects.count()) == ("ok", "warning", len(world.components))

    world.write(fission.trigger("a", "t", "/t", "missing"))
    world.remove("Deployment", "a", "left")
    assert world.record("a").health == "error"


def test_another_change_meanwhile_runs_all():
    world = fleet()
    world.add(fission.environment("a", "env"))
    assert [names for _, names in world.claim()] == [list(world.components)]


def test_all_run_where_a_users_component_may_read_workloads():
    world = fleet(components=("tests.support.components.Moody",))
    assert [names for _, names in world.claim()] == [list(world.components)]


@pytest.mark.parametrize("recheck_in", [None, timedelta(hours=1)])
def test_work_that_a_worker_of_the_first_release_passed_over_is_due_again(recheck_in):
    world = fleet()
    Namespace.objects.update(due_at=recheck_in and world.now + recheck_in)
    world.reconciler.requeue_passed_over(world.now)
    world.dispatch()
    assert world.record("a").health == "warning"
