import asyncio
import gc
import weakref
from contextlib import nullcontext

import pytest
import uvloop

from controller.kube.deadline import Deadline, deadline_paused


def test_a_finished_attempt_is_freed_without_the_garbage_collector():
    async def attempt():
        deadline = Deadline(60, at_most=60)
        async with deadline:
            await asyncio.sleep(0)
        return weakref.ref(deadline)

    gc.disable()
    try:
        assert uvloop.run(attempt())() is None
    finally:
        gc.enable()


def test_a_request_may_outlive_the_block_that_started_it():
    async def request(started, answered):
        with deadline_paused():
            started.set()
            await answered.wait()
        return "answer"

    async def main():
        started, answered = asyncio.Event(), asyncio.Event()
        async with Deadline(60, at_most=120):
            task = asyncio.create_task(request(started, answered))
            await started.wait()
        answered.set()
        return await task

    assert uvloop.run(main()) == "answer"


@pytest.mark.parametrize(
    ("paused", "at_most", "expired", "hit_total_limit"), [(False, 60, True, False), (True, 0.05, False, True)]
)
def test_it_tells_which_limit_was_reached(paused, at_most, expired, hit_total_limit):
    async def main():
        deadline = Deadline(0.01, at_most=at_most)
        with pytest.raises(TimeoutError):
            async with deadline:
                with deadline_paused() if paused else nullcontext():
                    await asyncio.Event().wait()
        return deadline.expired, deadline.hit_total_limit

    assert uvloop.run(main()) == (expired, hit_total_limit)
