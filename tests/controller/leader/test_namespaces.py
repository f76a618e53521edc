from dataclasses import replace

import pytest

from controller.kube.objects import ServiceAccount
from controller.kube.reflector import ObjectEvent
from controller.lifecycle import holds
from controller.models import Event, Namespace
from tests.support.objects import KINDS, event, make
from tests.support.simulation import Simulation

pytestmark = pytest.mark.django_db


def test_rule_02_readers_get_a_sorted_detached_snapshot_with_the_function_and_builder_namespaces():
    world = Simulation(function_namespace="fn", builder_namespace="build")
    for name in ("fn", "default", "build", "unrelated"):
        world.set(name)
    accounts = [make(ServiceAccount, name, "fn") for name in ("fission-z", "fission-a")]
    world.handler.apply([event(account) for account in accounts], world.now)
    [snapshot] = [claimed.snapshot for claimed, _ in world.claim() if claimed.record.name == "default"]

    world.delete("build")
    world.handler.apply([event(make(ServiceAccount, "fission-later", "fn"))], world.now)

    assert snapshot.peers == ("build", "fn")
    assert [account.name for account in snapshot.all(ServiceAccount, "fn")] == ["fission-a", "fission-z"]
    assert snapshot.get("Namespace", "build", "build")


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
    assert Namespace.objects.filter(holds.having("MassRemoval"), phase="leaving").count() == held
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
    world.controllers.namespaces.hold_while_served({"a": "Fission still lists it."}, world.now)
    record = world.record("a")
    assert [(hold.reason, hold.message) for hold in holds.of(record)] == [
        ("MassRemoval", "More than 1 namespaces were leaving or losing objects at once."),
        ("StillServed", "Fission still lists it."),
    ]
    assert "StillServed" in holds.in_words(record)

    world.controllers.namespaces.hold_while_served({"a": ""}, world.now)
    assert [hold.reason for hold in holds.of(world.record("a"))] == ["MassRemoval"]
    assert "StillServed" not in holds.in_words(world.record("a"))


def test_what_blocks_a_deletion_is_still_shown_after_a_restart():
    world = Simulation()
    world.set("a")
    world.handler.apply([event(make(KINDS["FissionTenant"], "a", ours=True))], world.now)
    world.set("a", deleting=1, blockers=["Some finalizers remain"])
    world.start()
    assert [finding.reason for finding in world.record("a").findings.all()] == ["TerminationBlocked"]


def test_a_late_object_reopens_removal_even_when_it_arrives_with_the_deletion_before_it():
    world = Simulation(removal_grace=0)
    data = '{"kind":"ServiceAccount","namespace":"a","name":"fission-fetcher","uid":"old","ours":true}'
    ours = ObjectEvent("ServiceAccount", "a", "fission-fetcher", data)
    world.set("a")
    world.handler.apply([ours], world.now)
    world.set("a", {})
    world.advance(1)
    world.dispatch()
    assert world.record("a").phase == "removed"
    world.handler.apply([replace(ours, data=None), replace(ours, data=data.replace("old", "new"))], world.now)
    assert world.record("a").phase == "removing"
