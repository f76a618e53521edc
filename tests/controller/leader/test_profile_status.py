"""The leader counts a profile's tenants only when something has changed, and writes only a status that differs."""

import asyncio
import threading

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from controller.database.db import writing
from controller.leader import profile_status
from tests.support.gate_world import NAMES, World
from tests.support.waiting import until


class Server:
    def __init__(self, world):
        self.world, self.patches = world, []

    async def request(self, method, path, body):
        live = self.world.api.objects[path.removesuffix("/status")]
        assert (method, body["metadata"]["resourceVersion"]) == ("PATCH", live["metadata"]["resourceVersion"])
        self.patches.append(live["metadata"]["name"])
        set_status(self.world, live, body["status"])


def set_status(world, live, status):
    """As the status subresource does, it leaves the generation alone."""
    before = dict(live)
    live["status"] = status
    world.watch(before, live)


@pytest.fixture
def settle(db, monkeypatch):
    monkeypatch.setattr(profile_status, "SHORTEST_PAUSE", 0)
    monkeypatch.setattr(profile_status, "PAUSE_FACTOR", 0)
    world, loop = World(0), asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    server = Server(world)
    statuses = profile_status.ProfileStatuses(world.config, server, loop, writing)

    def settle():
        """Returns the profiles that were written."""
        server.patches = []
        for _ in range(3):
            world.work()
            statuses.step(world.now)
            until(lambda: not asyncio.run_coroutine_threadsafe(other_tasks(), loop).result())
        return sorted(server.patches)

    async def other_tasks():
        return asyncio.all_tasks() - {asyncio.current_task()}

    settle.world, settle.statuses = world, statuses
    yield settle
    loop.call_soon_threadsafe(loop.stop)


def test_a_status_follows_its_tenants_and_is_put_right_and_an_idle_leader_counts_nothing(settle):
    world = settle.world
    assert settle() == ["access", "large", "rails", "small"]
    with CaptureQueriesContext(connection) as queries:
        settle.statuses.step(world.now)
    assert len(queries) == 1 and settle() == []

    world.label(NAMES[:1], {"tier": "large"})
    assert settle() == ["large", "small"]
    large = world.api.objects["/apis/nsdash.io/v1alpha1/tenantprofiles/large"]
    set_status(world, large, large["status"] | {"matched": 99})
    assert settle() == ["large"] and large["status"]["matched"] == 1
