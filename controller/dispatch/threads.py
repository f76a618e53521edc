"""Runs blocking components in threads, so that calls which hang do not hold up those that would not.

A thread cannot be stopped. So a call holds one of its component's few places only until it has
proved slow, and then runs on outside them. A namespace never has two calls of one component at once,
which bounds the threads by the namespaces that hang; `MOST_THREADS` bounds them outright.
"""

import asyncio
import contextlib
import threading
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from controller.contract.context import Context
from controller.contract.failures import Failure, Waiting
from controller.findings import FailureReason, Fix, WaitReason
from controller.kube.deadline import clock_stopped

PLACES = 8
SLOW_AFTER = 0.25
MOST_THREADS = 500


class Threads:
    """Belongs to one event loop. The threads are daemons, so a hung one cannot block exit."""

    def __init__(self) -> None:
        self._places: defaultdict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(PLACES))
        self._calls: defaultdict[str, set[str]] = defaultdict(set)  # Namespaces' UIDs, by component.

    async def call(self, component: str, method: Callable[[Context], Any], context: Context) -> Any:
        uid, calls, places = context.snapshot.uid, self._calls[component], self._places[component]
        with clock_stopped():  # Waiting for a place is no fault of this namespace.
            await places.acquire()
        try:
            if uid in calls:
                raise Failure(FailureReason.TIMEOUT, "Its last call for this namespace has still not returned.")
            if len(calls) >= MOST_THREADS:
                message = f"{len(calls)} calls of {component} for other namespaces have not returned."
                raise Waiting(
                    WaitReason.COMPONENT_BUSY, message, fix=Fix("Find what they wait for, and restart the worker.")
                )
            answer = _in_a_thread(f"component {component}", lambda: method(context))
            calls.add(uid)
            answer.add_done_callback(lambda _: calls.discard(uid))
            await asyncio.wait([answer], timeout=SLOW_AFTER)
        finally:
            places.release()
        # The future outlives our deadline, since it is what tells that the thread has ended.
        value, error = await asyncio.shield(answer)
        if error:
            raise error
        return value


def _in_a_thread(name: str, function: Callable[[], Any]) -> asyncio.Future[tuple[Any, Exception | None]]:
    loop = asyncio.get_running_loop()
    answer: asyncio.Future[tuple[Any, Exception | None]] = loop.create_future()

    def work() -> None:
        ending: tuple[Any, Exception | None]
        try:
            ending = function(), None
        except (SystemExit, StopIteration) as error:  # A coroutine cannot pass these on.
            ending = None, RuntimeError(repr(error))
        except Exception as error:
            ending = None, error
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(answer.set_result, ending)

    threading.Thread(target=work, name=name, daemon=True).start()
    return answer
