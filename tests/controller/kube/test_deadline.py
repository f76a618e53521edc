import asyncio
import gc
import weakref

import uvloop

from controller.kube.deadline import Deadline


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
