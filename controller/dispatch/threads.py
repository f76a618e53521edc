"""Runs blocking components in threads, so that calls which hang do not delay the others.

A thread cannot be stopped. So a call holds its component's semaphore for at most `SLOW_AFTER` seconds, and then runs on
without it. A component never has two calls at once for one namespace, so a namespace that hangs costs it one thread.
`MOST_THREADS` limits each component's total.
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
from controller.kube.deadline import deadline_paused

CONCURRENT_CALLS = 8
SLOW_AFTER = 0.25
MOST_THREADS = 500


class Threads:
    """Use an instance from one event loop only. The threads are daemons, so a hung thread cannot block exit."""

    def __init__(self) -> None:
        self._semaphores: defaultdict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(CONCURRENT_CALLS))
        self._calls: defaultdict[str, set[str]] = defaultdict(set)  # Namespaces' UIDs, by component.

    async def call(self, component: str, method: Callable[[Context], Any], context: Context) -> Any:
        uid, calls, semaphore = context.snapshot.uid, self._calls[component], self._semaphores[component]
        with deadline_paused():  # Waiting for the semaphore must not count against this namespace's deadline.
            await semaphore.acquire()
        try:
            if uid in calls:
                raise Failure(
                    FailureReason.TIMEOUT, "The component's last call for this namespace has still not returned."
                )
            if len(calls) >= MOST_THREADS:
                message = f"{len(calls)} calls of {component} for other namespaces have not returned."
                raise Waiting(
                    WaitReason.COMPONENT_BUSY, message, fix=Fix("Find what they wait for, and restart the worker.")
                )
            future = _in_a_thread(f"component {component}", lambda: method(context))
            calls.add(uid)
            future.add_done_callback(lambda _: calls.discard(uid))
            await asyncio.wait([future], timeout=SLOW_AFTER)
        finally:
            semaphore.release()
        # Shielded from our deadline, because only this future tells when the thread has ended.
        value, error = await asyncio.shield(future)
        if error:
            raise error
        return value


def _in_a_thread(name: str, function: Callable[[], Any]) -> asyncio.Future[tuple[Any, Exception | None]]:
    loop = asyncio.get_running_loop()
    future: asyncio.Future[tuple[Any, Exception | None]] = loop.create_future()

    def work() -> None:
        result: tuple[Any, Exception | None]
        try:
            result = function(), None
        except (SystemExit, StopIteration) as error:  # A coroutine cannot pass these on.
            result = None, RuntimeError(repr(error))
        except Exception as error:
            result = None, error
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(future.set_result, result)

    threading.Thread(target=work, name=name, daemon=True).start()
    return future
