from dataclasses import replace

import pytest

from controller.kube.watch import Changed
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


def test_a_mass_hold_also_says_when_fission_still_serves_the_namespace():
    world = Simulation(removal_hold=1)
    for labels in ({"fission.io/managed": "true"}, {}):
        for name in "ab":
            world.set(name, labels)
    world.tracker.registry.hold_while_served({"a": "Fission still lists it."}, world.now)
    assert world.record("a").hold == "MassRemoval" and "StillServed" in world.record("a").hold_message
    world.tracker.registry.hold_while_served({"a": ""}, world.now)
    assert world.record("a").hold_message == world.record("b").hold_message


def test_what_blocks_a_deletion_is_still_shown_after_a_restart():
    world = Simulation()
    world.set("a")
    world.tracker.apply([Changed("FissionTenant", "a", "a", '{"ours":true}')], world.now)
    world.set("a", deleting=1, blockers=["Some finalizers remain"])
    world.start()
    assert [finding.reason for finding in world.record("a").findings.all()] == ["TerminationBlocked"]


def test_a_late_object_reopens_removal_even_when_it_arrives_with_the_deletion_before_it():
    world = Simulation(removal_grace=0)
    data = '{"kind":"ServiceAccount","namespace":"a","name":"fission-fetcher","uid":"old","ours":true}'
    ours = Changed("ServiceAccount", "a", "fission-fetcher", data)
    world.set("a")
    world.tracker.apply([ours], world.now)
    world.set("a", {})
    world.advance(1)
    world.dispatch()
    assert world.record("a").phase == "removed"
    world.tracker.apply([replace(ours, data=None), replace(ours, data=data.replace("old", "new"))], world.now)
    assert world.record("a").phase == "removing"
