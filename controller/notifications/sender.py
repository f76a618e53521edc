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
from controller.models import Notification, Receiver
from controller.notifications import receivers
from controller.notifications.services import Destination

log = logging.getLogger(__name__)

STORE_AGAIN_AFTER = 0.5
SHUTDOWN_SECONDS = 5


class Sender:
    def __init__(self, config: Config, services: Sequence[Destination]) -> None:
        self._config, self._services = config, {service.key: service for service in services}
        self._threads: dict[str, threading.Thread] = {}
        self._lock, self._stopping = threading.Lock(), threading.Event()

    def deliver(self) -> None:
        if not self._services:
            return
        keys = list(receivers.due(timezone.now()).filter(key__in=self._services).values_list("key", flat=True))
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
            while not self._stopping.is_set() and (claimed := receivers.claim(key, timezone.now())):
                receiver, notification = claimed
                problem = self._services[key].send(notification.tone, notification.title, notification.body)
                self._store(receiver, notification, problem)
                if problem and not receiver.problem:
                    log.warning("Cannot notify receiver %s, and will keep trying. %s", receiver.name, problem)
                elif receiver.problem and not problem:
                    log.info("Receiver %s takes notifications again", receiver.name)
        except Error:
            pass  # The leader's thread reports it, and asks again.
        finally:
            db.recover()

    def _store(self, receiver: Receiver, notification: Notification, problem: str) -> None:
        """Store the result, retrying while the database is down. Otherwise a delivered message would be sent again."""
        while True:
            try:
                longest_wait = self._config.reconcile_interval
                return receivers.store_result(receiver, notification, problem, longest_wait, timezone.now())
            except Error:
                db.recover()
                if self._stopping.wait(STORE_AGAIN_AFTER):
                    raise
