"""Rule 19: a hold does not end because Fission cannot be seen for a moment."""

import pytest

from controller.kube.kinds import Availability
from controller.kube.objects import Subject
from controller.kube.reflector import ListEvent, ObjectEvent
from controller.models import Cluster, Event
from tests.support.objects import KINDS, event, make
from tests.support.simulation import LABELLED, Simulation

pytestmark = pytest.mark.django_db
SERVICES = ("executor", "router", "buildermgr", "storagesvc")


def put(world, kind, namespace, name, **fields):
    world.handler.apply([event(make(KINDS[kind], name, namespace, **fields))], world.now)


def install(world, services=SERVICES, **env):
    for name in services:
        put(world, "FissionService", "fission", name, service=name, version="1.27.0", env=env)


def uninstall(world, services=SERVICES):
    for name in services:
        world.handler.apply([ObjectEvent("FissionService", "fission", name, None)], world.now)


def state(world):
    world.advance(1)
    world.dispatch()
    return world.record("a").phase, next(iter(world.record("a").holds or [""]))


@pytest.fixture
def world():
    simulation = Simulation(removal_grace=0)
    simulation.set("a")
    install(simulation, FISSION_RESOURCE_NAMESPACES="a")
    return simulation


def test_rule_19_a_hold_outlasts_a_reinstall_and_a_restart_in_the_middle_of_it(world):
    world.set("a", {})
    uninstall(world)
    assert state(world) == ("leaving", "StillServed")
    world.start()
    assert state(world) == ("leaving", "StillServed")
    install(world, FISSION_RESOURCE_NAMESPACES="a")
    assert state(world) == ("leaving", "StillServed")
    assert not Event.objects.filter(reason="HoldEnded").exists()


def test_a_namespace_that_leaves_while_fission_is_missing_is_held_too(world):
    uninstall(world)
    world.set("a", {})
    assert state(world) == ("leaving", "StillServed")


def test_only_a_whole_install_that_does_not_list_it_ends_the_hold(world):
    world.set("a", {})
    uninstall(world)
    for service in ("storagesvc", "router", "buildermgr"):
        install(world, [service], FISSION_RESOURCE_NAMESPACES="other")
        assert state(world) == ("leaving", "StillServed")
    install(world, ["executor"], FISSION_RESOURCE_NAMESPACES="other")
    assert state(world) == ("removed", "")


def test_a_namespace_that_fission_did_not_serve_is_not_held_by_its_absence(world):
    install(world, FISSION_RESOURCE_NAMESPACES="other")
    uninstall(world)
    world.set("a", {})
    assert state(world) == ("removed", "")


@pytest.mark.parametrize("leaves_first", [True, False])
def test_a_kind_that_the_server_does_not_know_is_not_an_empty_list(world, leaves_first):
    install(world, FISSION_TENANCY_MODE="dynamic")
    put(world, "Function", "a", "f")
    world.set("a", {} if leaves_first else LABELLED)
    world.handler.apply([ListEvent("Function", {}, Availability.ABSENT)], world.now)
    world.set("a", {})
    assert state(world) == ("leaving", "StillServed")
    world.handler.apply([ListEvent("Function", {})], world.now)
    assert state(world) == ("removed", "")


class Hint:
    """The fork's hint, answered by the test."""

    failed, said = False, None

    def answer(self, grants):
        return self.said


def test_the_fork_is_not_guessed_at_and_losing_its_hint_ends_no_hold():
    world, hint = Simulation(removal_grace=0), Hint()
    world.start(hint=hint, selector=world.config.selector.parse("ours=yes"))
    put(world, "ClusterRoleBinding", "", "fork", subjects=[Subject(name="fission-executor")])
    install(world)
    assert not Cluster.load().install.get("found")
    hint.said = True
    world.handler.detect_again(world.now)
    assert Cluster.load().install["mode"] == "label"

    world.set("a", LABELLED | {"ours": "yes"})
    world.set("a", LABELLED)
    world.handler.apply([ObjectEvent("ClusterRoleBinding", "", "fork", None)], world.now)
    assert (Cluster.load().install["mode"], *state(world)) == ("static", "leaving", "StillServed")
