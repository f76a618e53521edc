"""What lives as long as a Celery worker: the event loop, the dispatcher and the bid for the lease."""

import asyncio
import logging
import os
import socket
import threading
import time
from collections.abc import Coroutine
from contextlib import suppress
from datetime import timedelta
from typing import Any, ClassVar, TypeVar
from uuid import uuid4

import uvloop
from celery import bootsteps
from django.conf import settings
from django.db import Error
from django.utils import timezone

from controller import counters, db, db_faults
from controller.components import catalog
from controller.config import Config
from controller.dispatch import claims
from controller.dispatch.dispatcher import Dispatcher
from controller.errors import StartupError
from controller.kube.client import KubeClient
from controller.kube.errors import ApiError
from controller.lifecycle import lease
from controller.lifecycle.leader import TICK, Every, Leader
from controller.lifecycle.tracker import check_identity
from controller.models import Cluster
from controller.text import one_line

log = logging.getLogger(__name__)
T = TypeVar("T")

BURST_GAP = 0.05
STUCK_AFTER = 60


async def verify_cluster(client: KubeClient, cluster: Cluster) -> bool:
    """Refuse a cluster that the database does not belong to. False if that cannot be told yet."""
    try:
        async with asyncio.timeout(3):
            system = await client.request("GET", "/api/v1/namespaces/kube-system")
    except (ApiError, TimeoutError):
        return False
    check_identity(cluster, system["metadata"]["uid"])
    return bool(cluster.uid)


class Runtime:
    current: ClassVar["Runtime | None"] = None

    def __init__(self, config: Config, *, broker_may_fail: bool = False) -> None:
        self.fatal: StartupError | None = None
        self._config = config
        self._name = f"{socket.gethostname()}/{os.getpid()}/{uuid4().hex[:8]}"
        self._loop = uvloop.new_event_loop()
        self._client = KubeClient(config.kubeconfig, config.context, config.api_concurrency)
        self._dispatcher = Dispatcher(config, catalog.load(config.components), self._client, self._loop)
        self._leader: Leader | None = None
        self._verified = False
        self._stopping, self._wake = threading.Event(), threading.Event()
        self._stepped_at = self._looped_at = self._idle_at = time.monotonic()
        self._told_at = 0.0
        self._broker_may_fail = broker_may_fail
        self._flush = Every(5)
        self._thread = threading.Thread(target=self._supervise, name="leader", daemon=True)

    def start(self) -> None:
        threading.Thread(target=self._loop.run_forever, name="kubernetes", daemon=True).start()
        self._call(self._client.connect())
        self._thread.start()
        if self._broker_may_fail:
            threading.Thread(target=self._work_untold, name="untold work", daemon=True).start()

    def stop(self) -> None:
        if self._stopping.is_set():
            return
        self._stopping.set()
        self._wake.set()
        self._thread.join(5)
        with suppress(Error):
            self._dispatcher.stop()
            counters.flush()
        with suppress(TimeoutError):
            self._call(self._wind_down(), 2)

    def dispatch(self) -> None:
        """For a message from the broker."""
        self._told_at = time.monotonic()
        self._dispatch()

    def _work_untold(self) -> None:
        """The database is the queue, and a message only saves a wait. So with none, look for work anyway."""
        while not self._stopping.wait(TICK):
            try:
                overdue = claims.due(timezone.now() - timedelta(seconds=TICK))
                if self._hears_nothing() and overdue.exists():
                    while self._hears_nothing() and self._dispatch():
                        pass
            except Error:  # The other loop reports it.
                db.recover()
            except Exception:
                log.exception("Cannot dispatch")
        db.recover()

    def _hears_nothing(self) -> bool:
        return time.monotonic() - self._told_at > 2 * TICK

    def _dispatch(self) -> bool:
        try:
            # Each worker has its own kubeconfig, so each checks before its first write.
            self._verified = self._verified or self._call(verify_cluster(self._client, Cluster.load()))
        except StartupError as error:
            self.fatal = error
        if not self._verified:
            self._idle_at = time.monotonic()  # It waits for the API server, and a restart would wait too.
        return self._verified and not self.fatal and self._dispatcher.dispatch()

    def stuck(self) -> str:
        """Why this worker should be restarted, judged by the work that it has finished."""
        now = time.monotonic()
        if now - min(self._stepped_at, self._looped_at) > STUCK_AFTER:
            return "The watcher and reconciler loop has stopped."
        if now - max(self._idle_at, self._dispatcher.worked_at) > STUCK_AFTER:
            return "Work is due, and this worker has finished none."
        return ""

    def _supervise(self) -> None:
        failures = 0
        while not self._stopping.is_set():
            started = time.monotonic()
            try:
                self._step()
                failures = 0
            except StartupError as error:
                self.fatal = error
                break
            except Exception as error:
                expected = isinstance(error, Error | lease.LeaseLost)
                if not failures:
                    log.warning("Starting over: %s", one_line(error) or "another worker leads", exc_info=not expected)
                failures += 1
                self._resign()
                db.recover()
                self._idle_at = time.monotonic()
                self._stopping.wait(1)
            self._stepped_at = time.monotonic()
            self._loop.call_soon_threadsafe(self._note_loop)  # A blocked loop stops the watches and every round.
            # The first event after a quiet spell is handled at once; in a burst they are gathered.
            self._stopping.wait(max(0, BURST_GAP - (self._stepped_at - started)) if self._wake.is_set() else 0)
            self._wake.wait(TICK)
            self._wake.clear()
        self._resign()
        db.recover()

    def _step(self) -> None:
        # On a full disk the lease may still fit, and each new term would list the cluster only to fail again.
        may_lead = self._leader is None and not db_faults.memory.current()
        if may_lead and (term := lease.acquire(self._name, timezone.now())):
            log.info("This worker now runs the watcher and the reconciler")
            self._leader = Leader(self._config, term, self._client, self._loop, self._wake)
        if self._leader:
            self._leader.step()
        if self._flush.due():
            counters.flush()
            if not (Cluster.load().synced and claims.due(timezone.now()).exists()):
                self._idle_at = time.monotonic()

    def _note_loop(self) -> None:
        self._looped_at = time.monotonic()

    def _resign(self) -> None:
        leader, self._leader = self._leader, None
        if leader:
            leader.close()
            with suppress(Error):
                leader.term.release()

    async def _wind_down(self) -> None:
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._client.close()

    def _call(self, coroutine: Coroutine[Any, Any, T], timeout: float | None = None) -> T:
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(timeout)


class ControllerStep(bootsteps.StartStopStep):
    """A worker bootstep, not a consumer one, so it outlives a broker restart."""

    def start(self, worker: object) -> None:
        runtime = Runtime(settings.CONTROLLER, broker_may_fail=settings.PRODUCTION)
        runtime.start()
        Runtime.current = runtime

    def stop(self, worker: object) -> None:
        if Runtime.current:
            Runtime.current.stop()
