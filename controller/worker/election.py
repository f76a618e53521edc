"""The leader's thread. Every worker has one: it tries to acquire the lease, and runs the manager while it leads."""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from uuid import uuid4

from django.db import Error
from django.utils import timezone

from controller.basics.errors import StartupError
from controller.basics.text import one_line
from controller.database import db, faults
from controller.leader import lease
from controller.leader.manager import TICK, Manager
from controller.worker.liveness import Liveness

log = logging.getLogger(__name__)

BURST_GAP = 0.05


class LeaderElector:
    """After any error this resigns and starts again, since the manager's state may no longer match the database."""

    def __init__(
        self,
        new_manager: Callable[[lease.LeaderTerm, threading.Event], Manager],
        on_step: Callable[[], None],
        liveness: Liveness,
        *,
        is_only_worker: bool,
    ) -> None:
        self.fatal: StartupError | None = None
        self._liveness = liveness
        self._new_manager, self._on_step, self._is_only_worker = new_manager, on_step, is_only_worker
        self._name = f"{socket.gethostname()}/{os.getpid()}/{uuid4().hex[:8]}"
        self._manager: Manager | None = None
        self._stopping, self._wake = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="leader", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._wake.set()
        if self._thread.is_alive():
            self._thread.join(5)

    def _run(self) -> None:
        failing = False
        while not self._stopping.is_set():
            started = time.monotonic()
            try:
                self._step()
                failing = False
            except StartupError as error:
                self.fatal = error
                break
            except Exception as error:
                if not failing:
                    expected = isinstance(error, Error | lease.LeaseLost)
                    cause = one_line(error) or "another worker leads"
                    log.warning("The leader's loop failed; restarting it: %s", cause, exc_info=not expected)
                failing = True
                self._resign()
                self._liveness.note_progress()  # Stay live: restarting the worker would not fix the database.
                self._stopping.wait(1)
            self._liveness.note_step()
            self._wait_for_events(time.monotonic() - started)
        if self._manager and not self.fatal:
            with suppress(Error, lease.LeaseLost):
                self._manager.hand_over(is_last_worker=self._is_only_worker)
        self._resign()

    def _step(self) -> None:
        # On a full disk the lease may still fit, and each new term would list the cluster only to fail again.
        may_lead = self._manager is None and not faults.tracker.current()
        if may_lead and (term := lease.acquire(self._name, timezone.now())):
            log.info("This worker now runs the watcher and the reconciler")
            self._manager = self._new_manager(term, self._wake)
        if self._manager:
            self._manager.step()
        self._on_step()

    def _wait_for_events(self, took: float) -> None:
        """Wait for the next event or tick. A lone event is handled at once, and those of a burst are batched."""
        in_a_burst = self._wake.is_set()
        if in_a_burst:
            self._stopping.wait(max(0, BURST_GAP - took))
        self._wake.wait(TICK)
        self._wake.clear()

    def _resign(self) -> None:
        manager, self._manager = self._manager, None
        if manager:
            manager.close()
            with suppress(Error):
                manager.term.release()
        db.recover()
