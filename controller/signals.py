"""Tells other processes that the database changed: workers by Celery, browsers by Channels.

Both are hints. They are sent after the commit, from a thread of their own so that a broker outage
blocks nobody, and they may be lost: the reconciler and the browser each look again by themselves.
"""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Iterable
from functools import cache

from celery import current_app
from channels.layers import get_channel_layer
from django.db import transaction

log = logging.getLogger(__name__)

GROUP = "updates"
DISPATCH_TASK = "controller.dispatch"
MOST_NAMES = 500

Change = tuple[str, str, str]  # UID, name and phase


class Outbox:
    """Sends at once when quiet, and merges whatever arrives during a send and its pause."""

    def __init__(self, name: str, send: Callable[[dict[str, Change]], None], pause: float) -> None:
        self._name, self._send, self._pause = name, send, pause
        self._pending: dict[str, Change] = {}
        self._lock = threading.Lock()
        self._ready = threading.Event()
        threading.Thread(target=self._run, name=name, daemon=True).start()

    def put(self, changes: Iterable[Change] = ()) -> None:
        with self._lock:
            self._pending.update((change[0], change) for change in changes)
            self._ready.set()

    def _run(self) -> None:
        failing = False
        while self._ready.wait():
            with self._lock:
                pending, self._pending = self._pending, {}
                self._ready.clear()
            try:
                self._send(pending)
                failing = False
            except Exception as error:
                if not failing:
                    log.warning("Cannot send %s, and will keep trying: %s", self._name, error)
                failing = True
                self.put(change for uid, change in pending.items() if uid not in self._pending)
            time.sleep(1 if failing else self._pause)


@cache
def _workers() -> Outbox:
    return Outbox("wake-ups", lambda _: current_app.send_task(DISPATCH_TASK, retry=False, ignore_result=True), 0.005)


@cache
def _browsers() -> Outbox:
    loop = asyncio.new_event_loop()  # Long-lived, or the Redis layer would connect for each send.

    def send(pending: dict[str, Change]) -> None:
        changes = list(pending.values())
        message = {"type": "changed", "changes": changes[:MOST_NAMES], "more": len(changes) > MOST_NAMES}
        sending = get_channel_layer().group_send(GROUP, message | {"id": time.time_ns()})
        loop.run_until_complete(asyncio.wait_for(sending, 5))

    return Outbox("live updates", send, 0.05)


def wake_workers() -> None:
    transaction.on_commit(lambda: _workers().put())


def tell_browsers(changes: Iterable[Change] = ()) -> None:
    """With no changes, it says that something cluster-wide changed."""
    listed = list(changes) or [("", "", "")]
    transaction.on_commit(lambda: _browsers().put(listed))
