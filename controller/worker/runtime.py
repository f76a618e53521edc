"""The one place that builds a worker's parts and hands each what it needs. docs/architecture.md shows the threads."""

import asyncio
import logging
import threading
import time
from collections.abc import Coroutine
from contextlib import suppress
from datetime import timedelta
from typing import Any, TypeVar

import uvloop
from django.db import Error
from django.utils import timezone

from controller.basics.errors import StartupError
from controller.components import catalog
from controller.config import Config
from controller.database import db
from controller.dispatch import claims
from controller.dispatch.dispatcher import Dispatcher
from controller.kube.client import KubeClient
from controller.kube.errors import ApiError
from controller.leader.lease import Term
from controller.leader.manager import TICK, Every, Manager
from controller.models import Cluster, totals
from controller.notifications import services
from controller.notifications.courier import Courier
from controller.worker.election import LeaderElector

log = logging.getLogger(__name__)
T = TypeVar("T")

STUCK_AFTER = 60


async def verify_cluster(client: KubeClient, cluster: Cluster) -> bool:
    """Refuse a cluster that the database does not belong to. False if that cannot be told yet."""
    try:
        async with asyncio.timeout(3):
            system = await client.request("GET", "/api/v1/namespaces/kube-system")
    except (ApiError, TimeoutError):
        return False
    cluster.check_identity(system["metadata"]["uid"])
    return bool(cluster.uid)


class Runtime:
    def __init__(self, config: Config, *, in_production: bool = False) -> None:
        self._config, self._in_production = config, in_production
        self._components = catalog.load(config.components)
        self._loop = uvloop.new_event_loop()
        self._client = KubeClient(config.kubeconfig, config.context, config.api_concurrency)
        self._dispatcher = Dispatcher(config, self._components, self._client, self._loop)
        self._services = services.configured(config)
        self._courier = Courier(config, self._services)
        self._elector = LeaderElector(self._new_manager, self._take_stock, is_only_worker=not in_production)
        self._stopping = threading.Event()
        self._verified = False
        self._wrong_cluster: StartupError | None = None
        self._told_at = 0.0  # When the broker last brought a message.
        self._looped_at = self._idle_at = time.monotonic()
        self._stocktaking = Every(5)

    def start(self) -> None:
        threading.Thread(target=self._loop.run_forever, name="kubernetes", daemon=True).start()
        self._call(self._client.connect())
        self._elector.start()
        if self._in_production:
            threading.Thread(target=self._work_untold, name="untold work", daemon=True).start()

    def stop(self) -> None:
        if self._stopping.is_set():
            return
        self._stopping.set()
        self._elector.stop()
        with suppress(Error):
            self._dispatcher.stop()
            totals.flush()
        self._courier.stop()
        if self._loop.is_running():
            with suppress(TimeoutError):
                self._call(self._wind_down(), 2)

    def dispatch(self) -> None:
        """For a message from the broker. It says only that work is due, so losing or repeating one is harmless."""
        self._told_at = time.monotonic()
        try:
            self._dispatch()
        except Error as error:
            log.warning("Cannot claim work, and will try again: %s", error)
            db.recover()

    def notify(self) -> None:
        """For a message from the broker, which the leader repeats for as long as a delivery is due."""
        try:
            self._courier.deliver()
        except Error:  # The leader's thread reports it.
            db.recover()

    @property
    def fatal(self) -> StartupError | None:
        """Why this worker cannot go on."""
        return self._wrong_cluster or self._elector.fatal

    def stuck(self) -> str:
        """Why this worker should be restarted, judged by the work that it has finished."""
        now, elector = time.monotonic(), self._elector
        # Failing is not being stuck: a restart would not cure the database.
        looped_at = max(self._looped_at, elector.failed_at)
        if now - min(elector.stepped_at, looped_at) > STUCK_AFTER:
            return "The watcher and reconciler loop has stopped."
        if now - max(self._idle_at, elector.failed_at, self._dispatcher.worked_at) > STUCK_AFTER:
            return "Work is due, and this worker has finished none."
        return ""

    def _new_manager(self, term: Term, wake: threading.Event) -> Manager:
        return Manager(self._config, self._components, self._services, term, self._client, self._loop, wake)

    def _take_stock(self) -> None:
        """After each step of the leader's thread, whether or not this worker leads."""
        self._loop.call_soon_threadsafe(self._note_loop)  # A blocked loop stops the watches and every round.
        if self._stocktaking.due():
            totals.flush()
            has_work = Cluster.load().synced and claims.due(timezone.now()).exists()
            if not has_work:
                self._idle_at = time.monotonic()

    def _note_loop(self) -> None:
        self._looped_at = time.monotonic()

    def _dispatch(self) -> bool:
        """False if there was nothing to do."""
        if not self._verified:  # Each worker has its own kubeconfig, so each checks before its first write.
            try:
                self._verified = self._call(verify_cluster(self._client, Cluster.load()))
            except StartupError as error:
                self._wrong_cluster = error
        if not self._verified:
            self._idle_at = time.monotonic()  # It waits for the API server, and a restart would wait too.
            return False
        return not self.fatal and self._dispatcher.dispatch()

    def _work_untold(self) -> None:
        """The database is the queue, and a message only saves a wait. So with none, look for work anyway."""
        while not self._stopping.wait(TICK):
            try:
                if self._hears_nothing():
                    self._courier.deliver()
                overdue = claims.due(timezone.now() - timedelta(seconds=TICK))
                more = self._hears_nothing() and overdue.exists()
                while more:
                    more = self._dispatch() and self._hears_nothing()
            except Error:  # The leader's thread reports it.
                db.recover()
            except Exception:
                log.exception("Cannot dispatch")
        db.recover()

    def _hears_nothing(self) -> bool:
        return time.monotonic() - self._told_at > 2 * TICK

    async def _wind_down(self) -> None:
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._client.close()

    def _call(self, coroutine: Coroutine[Any, Any, T], timeout: float | None = None) -> T:
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(timeout)
