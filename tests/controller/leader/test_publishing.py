"""The publisher's pace and order in a large fleet, on a pretend clock. tests/e2e has it on a real API server."""

import asyncio
import threading
from concurrent.futures import Future
from datetime import timedelta
from types import SimpleNamespace

import pytest

from controller.fission.control_plane import ControlPlane, ServiceHealth, ServiceState, as_bits
from controller.fission.services import ServiceName
from controller.kube.errors import ApiError
from controller.kube.kinds import encode, project
from controller.kube.reflector import ListEvent, ObjectEvent
from controller.leader.publishing import publisher
from controller.leader.publishing.write_queue import WriteQueue
from controller.lifecycle.verdicts import load_verdicts
from controller.models import Cluster, Namespace, StoredFinding
from controller.tenant_status.kinds import TenantStatus
from tests.support.simulation import Simulation

pytestmark = pytest.mark.django_db

ROUTER_DOWN = ControlPlane({"router": ServiceHealth(ServiceState.DOWN, "router", "is scaled to zero")}, "fission")


class Fleet:
    """Active tenants that each have an empty TenantStatus, and an API server that answers at once."""

    is_queueing = is_congested = False

    def __init__(self, monkeypatch, size):
        self.world, self.seconds, self.written, self.allowed = Simulation(), 0.0, [], True
        self.rights = self
        clock = SimpleNamespace(monotonic=lambda: self.seconds, thread_time=lambda: 0)
        monkeypatch.setattr(publisher, "time", clock)
        monkeypatch.setattr(publisher, "asyncio", SimpleNamespace(run_coroutine_threadsafe=self._run))
        fields = {
            "first_seen": self.world.now,
            "phase_since": self.world.now,
            "depends_on": as_bits([ServiceName.ROUTER]),
        }
        fields |= {"phase": "active", "health": "ok", "served": "yes", "observed_generation": 1}
        records = Namespace.objects.bulk_create(Namespace(uid=f"t{n}", name=f"t{n}", **fields) for n in range(size))
        self.world.controllers.namespaces.note_phases(records)
        self.publisher = publisher.Publisher(self.world.controllers, [], self, None, threading.Event())
        objects = {(each.name, "nsdash"): self._projection({}) for each in records}
        self.publisher._events.append(ListEvent("TenantStatus", objects))

    def run(self, seconds, *, fresh=True):
        """Return the tenants that were written in that time."""
        before = len(self.written)
        for _ in range(round(seconds * 4)):
            self.seconds += 0.25
            self.publisher.step(self.world.now, fresh=fresh)
        return self.written[before:]

    def break_tenant(self, name, **fields):
        fields = {"component": "router", "object": "HTTPTrigger/cart", "message": "It has no route."} | fields
        StoredFinding.objects.create(
            namespace_id=name, severity="error", reason="FunctionNotFound", first_of_cause=True, **fields
        )
        Namespace.objects.filter(uid=name).update(health="error", status_outdated=True)

    async def allow(self, *_):
        return self.allowed

    async def request(self, method, path, body):
        name = path.split("/")[5]
        self.written.append(name)
        if not self.allowed:
            raise ApiError(403, "Forbidden", "It is forbidden.")
        self.publisher._events.append(ObjectEvent("TenantStatus", name, "nsdash", self._projection(body["status"])))

    @staticmethod
    def _projection(status):
        return encode(project(TenantStatus, {"metadata": {"name": "nsdash", "resourceVersion": "1"}, "status": status}))

    @staticmethod
    def _run(coroutine, _):
        future = Future()
        future.set_result(asyncio.run(coroutine))
        return future


def test_rule_22_an_outage_over_ten_thousand_tenants_is_no_flood_and_delays_no_new_fault(monkeypatch):
    fleet = Fleet(monkeypatch, 10_000)
    fleet.world.controllers.services.current = ROUTER_DOWN
    assert 200 < len(fleet.run(12)) <= publisher.BURST + 12 * publisher.REQUESTS_PER_SECOND
    waiting = next(name for number in range(5000, 6000) if (name := f"t{number}") not in fleet.written)
    fleet.break_tenant(waiting)
    assert waiting in fleet.run(0.5)


def test_writes_slow_down_while_a_tenant_is_being_onboarded_and_each_is_made_once(monkeypatch):
    fleet = Fleet(monkeypatch, 200)
    fleet.world.set("newcomer")
    assert 0 < len(fleet.run(10)) <= publisher.BURST + 10 * publisher.WHILE_ONBOARDING
    fleet.world.delete("newcomer")
    fleet.run(15)
    assert len(fleet.written) == len(set(fleet.written)) == 200


@pytest.mark.parametrize("block", ["paused", "observe", "lapsed Lease", "stale"])
def test_nothing_is_written_while_nsdash_may_not_write_and_nothing_is_forgotten(monkeypatch, block):
    fleet = Fleet(monkeypatch, 3)
    if block == "lapsed Lease":
        Cluster.objects.update(lease_expires_at=fleet.world.now - timedelta(seconds=1))
    elif block != "stale":
        Cluster.objects.update(**{block: True})
    assert fleet.run(5, fresh=block != "stale") == []
    Cluster.objects.update(paused=False, observe=False, lease_expires_at=None)
    assert sorted(fleet.run(5)) == ["t0", "t1", "t2"]


def test_a_missing_right_costs_a_few_refused_requests_and_not_one_for_each_tenant(monkeypatch):
    fleet = Fleet(monkeypatch, 100)
    fleet.allowed = False
    assert len(fleet.run(70)) <= publisher.MOST_IN_FLIGHT
    fleet.allowed = True
    assert len(set(fleet.run(40))) == 100


def test_a_users_component_cannot_name_another_tenant_even_in_its_fix(monkeypatch):
    Fleet(monkeypatch, 1).break_tenant("t0", component="own", other="rival", message="rival has it.", fix="Ask rival.")
    [finding] = load_verdicts(list(Namespace.objects.all()), ControlPlane())["t0"].findings
    assert finding.message and finding.fix and "rival" not in str(finding)


def test_lanes_take_turns_and_each_is_served_from_both_ends():
    queue = WriteQueue()
    for name in "abcde":
        queue.put(name, "outage")
    queue.put("a", "outage")
    queue.put("c", "fault")
    assert [queue.pop() for _ in range(len(queue))] == ["a", "c", "e", "b", "d"]
