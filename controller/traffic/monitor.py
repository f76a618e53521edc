"""The thread that reads traffic for one term of leadership. It waits for the network, so it is not the leader's own."""

import asyncio
import logging
import threading
import time
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from django.db import Error
from django.utils import timezone

from controller.config import Config
from controller.database import db, signals
from controller.database.db import Transaction
from controller.fission.traffic.executor_log import LoggedError, ObjectKey
from controller.fission.traffic.fleet import Fleet
from controller.fission.workloads import FissionPod
from controller.kube.client import KubeClient
from controller.kube.kinds import Availability, decode
from controller.models import Cluster, ClusterObject
from controller.models.cluster import TRAFFIC_NOT_READ
from controller.traffic import pods, workload_errors
from controller.traffic.storing import TrafficStore

log = logging.getLogger(__name__)
T = TypeVar("T")

PRUNE_EVERY = 600
NO_POD_ACCESS = "nsdash may not watch the pods in Fission's namespace, so it cannot find the router's metrics."
NOT_STORED = "nsdash failed to process Fission's metrics. The worker's log says why."


class TrafficMonitor:
    def __init__(
        self, config: Config, client: KubeClient, loop: asyncio.AbstractEventLoop, transaction: Transaction
    ) -> None:
        self._config, self._client, self._loop, self._transaction = config, client, loop, transaction
        self._store = TrafficStore(config, transaction, self._executor_errors)
        self._fleet = Fleet(time.time(), longest_gap=config.traffic_window + config.traffic_interval)
        self._pods: list[FissionPod] = []
        self._logged: dict[ObjectKey, LoggedError] | None = None  # The log is fetched at most once for each reading.
        self._problem = TRAFFIC_NOT_READ
        self._next_pruning = 0.0
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="traffic", daemon=True)

    def start(self) -> None:
        """Call it once the leader has listed the cluster, and has stored that it is in contact."""
        if self._thread.ident is None:
            self._thread.start()

    def stop(self) -> None:
        """The thread may be in a reading, but its writes are fenced by a term that is ending."""
        self._stopping.set()

    def _run(self) -> None:
        while not self._stopping.is_set():
            started = time.monotonic()
            try:
                self._report(self._read())
            except Error:  # The leader's thread reports it.
                db.recover()
            except Exception:
                if not self._stopping.wait(1):  # A term that has ended is no failure.
                    self._report_failure()
            self._stopping.wait(max(0, started + self._config.traffic_interval - time.monotonic()))
        db.recover()

    def _read(self) -> str:
        """Take one reading and store it. Returns why it is not complete."""
        cluster = Cluster.load()
        if cluster.availability.get(FissionPod.kind.name) != Availability.WATCHED:
            return NO_POD_ACCESS
        # Without the watch, a stored address may be a tenant's pod by now, which could answer with any counts.
        if cluster.has_lost_contact(timezone.now()):
            return TRAFFIC_NOT_READ
        rows = ClusterObject.objects.filter(namespace=self._config.fission_namespace, kind=FissionPod.kind.name)
        self._pods = pods.with_metrics(decode(FissionPod, row.data) for row in rows.order_by("name"))
        self._logged = None
        answers = self._call(pods.read_all_metrics(self._client, self._config, self._pods))
        now = timezone.now()
        reading = self._fleet.add(self._pods, answers, now.timestamp())
        self._store.add(reading.growth, now, is_complete=not reading.problem)
        workload_errors.update(self._executor_errors, self._transaction, now)
        if time.monotonic() >= self._next_pruning:
            self._next_pruning = time.monotonic() + PRUNE_EVERY
            self._store.prune(now)
        return reading.problem

    def _executor_errors(self) -> dict[ObjectKey, LoggedError]:
        if self._logged is None:
            self._logged = self._call(pods.read_executor_errors(self._client, self._pods))
        return self._logged

    def _report(self, problem: str) -> None:
        if problem == self._problem:
            return
        with self._transaction():
            Cluster.objects.update(traffic_problem=problem)
            signals.notify_browsers()
        log.info("Traffic: %s", problem or "nsdash is reading Fission's metrics.")
        self._problem = problem

    def _report_failure(self) -> None:
        if self._problem != NOT_STORED:
            log.exception("Cannot process Fission's metrics, and will try again")
        with suppress(Exception):
            self._report(NOT_STORED)

    def _call(self, coroutine: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()
