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
from controller.leader.lease import LeaderTerm
from controller.leader.manager import TICK, Every, Manager
from controller.models import Cluster, totals
from controller.notifications import configuration
from controller.notifications.sender import Sender
from controller.worker.election import LeaderElector
from controller.worker.liveness import Liveness

log = logging.getLogger(__name__)
T = TypeVar("T")


async def verify_cluster(client: KubeClient, cluster: Cluster) -> bool:
    """Refuse a cluster that the database does not belong to. Returns False if that is not known yet."""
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
        self._liveness = Liveness(self._loop)
        self._client = KubeClient(config.kubeconfig, config.context, config.api_concurrency)
        self._dispatcher = Dispatcher(config, self._components, self._client, self._loop, self._liveness.note_progress)
        self._destinations = configuration.configured(config)
        self._sender = Sender(config, self._destinations)
        self._elector = LeaderElector(
            self._new_manager, self._after_step, self._liveness, is_only_worker=not in_production
        )
        self._stopping = threading.Event()
        self._verified = False
        self._wrong_cluster: StartupError | None = None
        self._last_message_at = 0.0  # When the broker last brought a message.
        self._flush_tick = Every(5)

    def start(self) -> None:
        threading.Thread(target=self._loop.run_forever, name="kubernetes", daemon=True).start()
        self._call(self._client.connect())
        self._elector.start()
        if self._in_production:
            threading.Thread(target=self._poll_queue, name="queue poller", daemon=True).start()

    def stop(self) -> None:
        if self._stopping.is_set():
            return
        self._stopping.set()
        self._elector.stop()
        with suppress(Error):
            self._dispatcher.stop()
            totals.flush()
        self._sender.stop()
        if self._loop.is_running():
            with suppress(TimeoutError):
                self._call(self._cancel_tasks(), 2)

    def dispatch(self) -> None:
        """Handle the Celery task. Its message says only that work is due, so losing or repeating it is harmless."""
        self._last_message_at = time.monotonic()
        try:
            self._dispatch()
        except Error as error:
            log.warning("Cannot claim work, and will try again: %s", error)
            db.recover()

    def notify(self) -> None:
        """Handle the Celery task for notifications. The leader sends it again for as long as a delivery is due."""
        try:
            self._sender.deliver()
        except Error:  # The leader's thread reports it.
            db.recover()

    @property
    def fatal(self) -> StartupError | None:
        """Why this worker cannot go on."""
        return self._wrong_cluster or self._elector.fatal

    def stuck(self) -> str:
        """Why this worker should be restarted, judged by the work that it has finished."""
        return self._liveness.problem()

    def _new_manager(self, term: LeaderTerm, wake: threading.Event) -> Manager:
        return Manager(self._config, self._components, self._destinations, term, self._client, self._loop, wake)

    def _after_step(self) -> None:
        """This runs after each step of the leader's thread, whether or not this worker leads."""
        if self._flush_tick.due():
            totals.flush()
            if not (Cluster.load().synced and claims.due(timezone.now()).exists()):
                self._liveness.note_progress()

    def _dispatch(self) -> bool:
        """Run one batch. Returns False if none was run."""
        if not self._verified:  # Each worker has its own kubeconfig, so each checks before its first write.
            try:
                self._verified = self._call(verify_cluster(self._client, Cluster.load()))
            except StartupError as error:
                self._wrong_cluster = error
        if not self._verified:
            self._liveness.note_progress()  # The API server is unreachable, which a restart would not fix.
            return False
        return not self.fatal and self._dispatcher.dispatch()

    def _poll_queue(self) -> None:
        """Poll for due work while the broker is silent. The database is the queue, and messages only save time."""
        while not self._stopping.wait(TICK):
            try:
                if self._broker_is_silent():
                    self._sender.deliver()
                overdue = claims.due(timezone.now() - timedelta(seconds=TICK))
                more = self._broker_is_silent() and overdue.exists()
                while more:
                    more = self._dispatch() and self._broker_is_silent()
            except Error:  # The leader's thread reports it.
                db.recover()
            except Exception:
                log.exception("Cannot dispatch due work, and will try again")
        db.recover()

    def _broker_is_silent(self) -> bool:
        return time.monotonic() - self._last_message_at > 2 * TICK

    async def _cancel_tasks(self) -> None:
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._client.close()

    def _call(self, coroutine: Coroutine[Any, Any, T], timeout: float | None = None) -> T:
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(timeout)
