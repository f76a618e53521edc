"""A change runs only the components that read its kind."""

import pytest

from controller.components import catalog
from controller.fission.workloads import Deployment
from controller.models import ComponentStatus
from controller.sandbox import fission
from tests.support.components import Moody
from tests.support.fleet import Fleet

pytestmark = pytest.mark.django_db
ORPHAN = {"executorType": "newdeploy", "functionUid": "gone", "functionName": "f", "environmentUid": "gone"}
READERS = [name for name, component in Fleet.components.items() if Deployment in component.reads]


def fleet(**settings):
    world = Fleet(**settings)
    world.components = catalog.load(world.config.components)
    world.set("a")
    world.dispatch()
    world.add(fission.deployment("a", "left", ORPHAN))
    return world


def test_only_the_readers_run_and_health_follows_them_and_the_others():
    world = fleet()
    before = world.record("a")
    [(job, names)] = world.claim()
    world.answer(job, names)
    after = world.record("a")
    assert names == READERS and "executor.newdeploy" in names and "accounts" not in names
    assert before.observed_generation < after.observed_generation == after.generation
    assert (before.health, after.health, ComponentStatus.objects.count()) == ("ok", "warning", len(world.components))

    world.write(fission.trigger("a", "t", "/t", "missing"))
    world.remove("Deployment", "a", "left")
    assert world.record("a").health == "error"


def test_a_change_for_other_components_meanwhile_runs_all():
    world = fleet()
    world.add(fission.package("a", "pkg", "env"))
    assert [names for _, names in world.claim()] == [list(world.components)]


def test_a_users_component_runs_on_every_change():
    world = fleet(components=("tests.support.components.Moody",))
    assert [names for _, names in world.claim()] == [[*READERS, Moody.name]]
