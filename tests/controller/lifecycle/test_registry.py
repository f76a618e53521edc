from dataclasses import replace

import pytest

from controller.lifecycle.records import managed_namespaces
from controller.models import Event, Namespace
from tests.support.simulation import Simulation

pytestmark = pytest.mark.django_db


def test_rule_02_readers_get_a_sorted_detached_snapshot():
    world = Simulation()
    for name in "cab":
        world.set(name)
    config = replace(world.config, function_namespace="fn", builder_namespace="build", default_namespace="a")
    snapshot = managed_namespaces(config)
    world.set("d")
    assert snapshot == ("a", "b", "c")
    assert managed_namespaces(config, with_builder=True) == ("a", "b", "build", "c", "d")
    assert managed_namespaces(config, with_function=True, with_default=True) == ("a", "b", "c", "d", "fn")


def test_rule_04_each_component_records_its_own_attachment():
    world = Simulation()
    world.failing = {("a", "moody")}
    world.set("a")
    world.dispatch()
    assert dict(world.record("a").statuses.values_list("component", "state")) == {
        "moody": "failed",
        "last": "ready",
    }
    world.advance(1)
    assert [names for _, names in world.claim()] == [["moody"]]


@pytest.mark.parametrize(
    ("grace", "limit", "leavers", "held"), [(30, 3, 3, 0), (30, 3, 4, 4), (30, 0, 9, 0), (0, 3, 9, 0)]
)
def test_a_mass_hold_needs_more_than_the_limit_and_a_grace_period(grace, limit, leavers, held):
    world = Simulation(removal_grace=grace, removal_hold=limit)
    for labels in ({"fission.io/managed": "true"}, {}):
        for number in range(leavers):
            world.set(f"n{number}", labels)
    world.advance(31)
    world.dispatch()
    assert Namespace.objects.filter(phase="leaving", hold="MassRemoval").count() == held
    assert Namespace.objects.filter(phase="removed").count() == leavers - held


def test_old_history_is_pruned_and_live_records_stay():
    world = Simulation(history_retention=60)
    for name in ("stays", "goes"):
        world.set(name)
    world.delete("goes")
    world.dispatch()
    world.advance(61)
    world.set("new")
    world.reconciler.prune_history(world.now)
    assert sorted(Namespace.objects.values_list("name", flat=True)) == ["new", "stays"]
    assert list(Event.objects.values_list("namespace__name", flat=True)) == ["new"]
