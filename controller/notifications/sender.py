"""Takes stored notifications to their receivers. Every worker has one.

The Celery task only starts a thread for each receiver that has something due. So one that hangs holds up neither
the other receivers nor the threads that dispatch needs.
"""

import logging
import threading
import time
from collections.abc import Sequence

from django.db import Error
from django.utils import timezone

from controller.config import Config
from controller.database import db
from controller.models import Delivery
from controller.notifications import receivers
from controller.notifications.destinations import Destination, Failure

log = logging.getLogger(__name__)

STORE_AGAIN_AFTER = 0.5
SHUTDOWN_SECONDS = 5


class Sender:
    def __init__(self, config: Config, destinations: Sequence[Destination]) -> None:
        self._config, self._destinations = config, {each.key: each for each in destinations}
        self._threads: dict[str, threading.Thread] = {}
        self._lock, self._stopping = threading.Lock(), threading.Event()

    def deliver(self) -> None:
        if not self._destinations:
            return
        keys = list(receivers.due(timezone.now()).filter(key__in=self._destinations).values_list("key", flat=True))
        with self._lock:
            for key in keys:
                if key not in self._threads or not self._threads[key].is_alive():
                    self._threads[key] = threading.Thread(
                        target=self._drain, args=[key], name="notification sender", daemon=True
                    )
                    self._threads[key].start()

    def stop(self) -> None:
        """Let a send that is under way finish, or it would be repeated."""
        self._stopping.set()
        deadline = time.monotonic() + SHUTDOWN_SECONDS
        with self._lock:
            for thread in self._threads.values():
                thread.join(max(0, deadline - time.monotonic()))

    def _drain(self, key: str) -> None:
        try:
            while not self._stopping.is_set() and (delivery := receivers.claim(key, timezone.now())):
                receiver = delivery.receiver
                if not self._destinations[key].wants(delivery.notification):
                    receivers.skip(delivery)
                    continue
                failure = self._destinations[key].send(delivery.notification)
                self._store(delivery, failure)
                if failure and not receiver.problem:
                    log.warning("Cannot notify receiver %s, and will keep trying. %s", receiver.name, failure.problem)
                elif receiver.problem and not failure:
                    log.info("Receiver %s takes notifications again", receiver.name)
        except Error:
            pass  # The leader's thread reports it, and asks again.
        finally:
            db.recover()

    def _store(self, delivery: Delivery, failure: Failure | None) -> None:
        """Store the result, retrying while the database is down. Otherwise a delivered message would be sent again."""
        while True:
            try:
                longest_wait = self._config.reconcile_interval
                return receivers.store_result(delivery, failure, longest_wait, timezone.now())
            except Error:
                db.recover()
                if self._stopping.wait(STORE_AGAIN_AFTER):
                    raise
