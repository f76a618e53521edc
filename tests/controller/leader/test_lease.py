import asyncio

import pytest
from django.utils import timezone

from controller.config import Config
from controller.leader import lease
from controller.models import Cluster
from controller.worker import runtime as worker

pytestmark = pytest.mark.django_db


def test_a_leader_that_wakes_up_late_cannot_write_or_release():
    now = timezone.now()
    Cluster.load()
    old = lease.acquire("old", now)
    assert lease.acquire("new", now + lease.DURATION / 2) is None
    new = lease.acquire("new", now + lease.DURATION * 1.1)
    with pytest.raises(lease.LeaseLost), old.fenced():
        Cluster.objects.update(problem="overwritten")
    old.release()
    assert not Cluster.load().problem and lease.acquire("third", now) is None
    new.release()
    assert lease.acquire("third", now)


def test_liveness_depends_on_finished_work():
    runtime = worker.Runtime(Config())
    assert not runtime.stuck()
    runtime._idle_at -= worker.STUCK_AFTER + 1
    runtime._elector.failed_at -= worker.STUCK_AFTER + 1
    assert not runtime.stuck()  # Work has been due for long, but some is getting done.
    runtime._dispatcher.worked_at -= worker.STUCK_AFTER + 1
    assert "finished none" in runtime.stuck()
    runtime._elector.stepped_at -= worker.STUCK_AFTER + 1
    assert "loop has stopped" in runtime.stuck()
    runtime._dispatcher.stop()


def test_liveness_fails_while_the_event_loop_is_blocked():
    runtime = worker.Runtime(Config())
    runtime._looped_at -= worker.STUCK_AFTER + 1
    runtime._elector.failed_at -= worker.STUCK_AFTER + 1
    runtime._take_stock()  # The leader's thread goes on, and the loop does not run.
    assert "loop has stopped" in runtime.stuck()
    runtime._loop.run_until_complete(asyncio.sleep(0))
    assert not runtime.stuck()
    runtime._dispatcher.stop()
