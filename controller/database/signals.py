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
from typing import NamedTuple

from celery import current_app
from channels.layers import get_channel_layer
from django.db import transaction

log = logging.getLogger(__name__)

GROUP = "updates"
DISPATCH_TASK, NOTIFY_TASK = "controller.dispatch", "controller.notify"
MOST_NAMES = 500


class Hint(NamedTuple):
    """Says that a namespace's record changed. A hint with no UID says that something cluster-wide changed."""

    uid: str = ""
    name: str = ""
    phase: str = ""


class Outbox:
    """Sends hints from a background thread. Hints that arrive during a send, or the pause after it, are merged."""

    def __init__(self, name: str, send: Callable[[dict[str, Hint]], None], pause: float) -> None:
        self._name, self._send, self._pause = name, send, pause
        self._pending: dict[str, Hint] = {}
        self._lock = threading.Lock()
        self._ready = threading.Event()
        threading.Thread(target=self._run, name=name, daemon=True).start()

    def put(self, hints: Iterable[Hint] = ()) -> None:
        with self._lock:
            self._pending.update((hint.uid, hint) for hint in hints)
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
                self.put(hint for uid, hint in pending.items() if uid not in self._pending)
            time.sleep(1 if failing else self._pause)


@cache
def _workers(task: str) -> Outbox:
    return Outbox("wake-ups", lambda _: current_app.send_task(task, retry=False, ignore_result=True), 0.005)


@cache
def _browsers() -> Outbox:
    loop = asyncio.new_event_loop()  # Long-lived, or the Redis layer would connect for each send.

    def send(pending: dict[str, Hint]) -> None:
        changes = [list(hint) for hint in pending.values()]
        message = {"type": "changed", "changes": changes[:MOST_NAMES], "more": len(changes) > MOST_NAMES}
        sending = get_channel_layer().group_send(GROUP, message)
        loop.run_until_complete(asyncio.wait_for(sending, 5))

    return Outbox("live updates", send, 0.05)


def wake_workers() -> None:
    transaction.on_commit(lambda: _workers(DISPATCH_TASK).put())


def wake_senders() -> None:
    transaction.on_commit(lambda: _workers(NOTIFY_TASK).put())


def notify_browsers(hints: Iterable[Hint] = ()) -> None:
    listed = list(hints) or [Hint()]
    transaction.on_commit(lambda: _browsers().put(listed))
