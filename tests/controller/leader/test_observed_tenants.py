"""Who has a record under --observe where FissionTenants decide, and what becomes of earlier records."""

from dataclasses import replace

import pytest

from controller.fission.objects import FissionTenant
from controller.fission.workloads import FissionService
from controller.kube.kinds import Availability, encode, project
from controller.kube.reflector import ListEvent, ObjectEvent
from controller.lifecycle import phases, records
from controller.sandbox.fission import SERVICES
from tests.support.fission_installs import service_deployment
from tests.support.simulation import Simulation

pytestmark = pytest.mark.django_db


def event(kind, raw):
    seen = project(kind, raw)
    return ObjectEvent(kind.kind.name, seen.namespace, seen.name, encode(seen))


def fission_tenant(name, ready="True"):
    status = {"conditions": [{"type": "Ready", "status": ready}]}
    return event(FissionTenant, {"metadata": {"name": name}, "spec": {"namespace": name}, "status": status})


def install_fission(world):
    deployments = [service_deployment(service, "1.27.0", "dynamic") for service in SERVICES]
    tell(world, *(event(FissionService, each) for each in deployments))


def tell(world, *events):
    world.handler.apply(list(events), world.now)
    world.dispatch()


@pytest.fixture
def world():
    world = Simulation(observe=True)
    install_fission(world)
    world.set("shop", {})
    tell(world, fission_tenant("shop"))
    assert world.record("shop").phase == "active"
    return world


def test_a_namespace_is_observed_from_when_its_tenant_is_ready_until_that_is_deleted(world):
    world.set("new", {})
    tell(world, fission_tenant("new", "False"))
    assert world.record("new") is None
    for ready in ("True", "False"):
        tell(world, fission_tenant("new", ready))
        assert world.record("new").phase == "active"
    tell(world, replace(fission_tenant("new"), data=None))
    assert world.record("new").phase == "removed" and not world.record("new").statuses.exists()


def test_rule_19_nobody_is_dropped_while_fission_or_its_crd_is_missing(world):
    tell(world, ListEvent("FissionTenant", {}, Availability.ABSENT))
    tell(world, ListEvent(FissionService.kind.name, {}))
    tell(world, ListEvent("FissionTenant", {}))
    assert world.record("shop").phase == "active"
    install_fission(world)
    assert world.record("shop").phase == "removed"


def test_a_label_that_comes_and_goes_starts_no_removal(world):
    for name in ("shop", "unserved"):
        world.set(name)
        world.dispatch()
        world.set(name, {})
    assert [world.record(name).phase for name in ("shop", "unserved")] == ["active", "removed"]


def test_a_round_that_ends_after_the_tenant_was_dropped_leaves_nothing(world):
    records.sweep(world.now)
    [(job, names)] = world.claim()
    world.handler.apply([replace(fission_tenant("shop"), data=None)], world.now)
    world.answer(job, names)
    record = world.record("shop")
    assert (record.phase, record.due_at, record.statuses.count()) == ("removed", None, 0)


def test_an_offboarded_tenant_is_observed_too_and_its_removal_can_still_be_finished_afterwards():
    world = Simulation(removal_grace=0)
    world.set("shop")
    world.dispatch()
    world.set("shop", {})
    world.advance(1)
    world.dispatch()
    world.start(observe=True)
    install_fission(world)
    tell(world, fission_tenant("shop"))
    assert world.record("shop").phase == "active"

    world.start(observe=False)
    record = world.record("shop")
    assert (record.phase, record.removed_by) == ("removed", "dispatch-remove")
    records.save([record], [phases.start_removal(record, world.now, "An object appeared.")], world.now)
    world.dispatch()
    assert world.record("shop").phase == "removed"
