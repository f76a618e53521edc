import asyncio
from types import SimpleNamespace

import pytest

from controller.worker.liveness import STUCK_AFTER, Liveness


@pytest.fixture
def worker():
    """One that has done nothing for too long."""
    worker = SimpleNamespace(now=0, loop=asyncio.new_event_loop())
    worker.liveness = Liveness(worker.loop, lambda: worker.now)
    assert not worker.liveness.problem()
    worker.now += STUCK_AFTER + 1
    yield worker
    worker.loop.close()


def test_a_worker_needs_its_leaders_thread_its_event_loop_and_finished_work(worker):
    assert "loop has stopped" in worker.liveness.problem()
    worker.liveness.note_step()
    assert "loop has stopped" in worker.liveness.problem()
    worker.loop.run_until_complete(asyncio.sleep(0))
    assert "finished none" in worker.liveness.problem()
    worker.liveness.note_progress()
    assert not worker.liveness.problem()
