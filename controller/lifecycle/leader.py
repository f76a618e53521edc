"""One term of leadership: the watcher and the reconciler, stepped by one thread."""

import asyncio
import logging
import threading
import time
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from django.utils import timezone

from controller import signals
from controller.config import Config
from controller.lifecycle.archives import Archives
from controller.lifecycle.fork_hint import ForkHint
from controller.lifecycle.lease import Term
from controller.lifecycle.reconciler import STALLED_AFTER, Reconciler
from controller.lifecycle.tracker import Tracker
from controller.lifecycle.watcher import Watcher
from controller.models import Cluster
from controller.models.cluster import WATCHER_SILENCE
from controller.streams import streams

if TYPE_CHECKING:
    from controller.kube.client import KubeClient

log = logging.getLogger(__name__)

TICK = 0.5
HEARTBEAT = 2.0
NOT_DISPATCHED = "Due work is not being dispatched. Check the workers."
SERVER_SLOW = "The API server is slow or is throttling nsdash, so due work is waiting."


class Every:
    def __init__(self, seconds: float) -> None:
        self._seconds, self._next = seconds, 0.0

    def due(self) -> bool:
        if time.monotonic() < self._next:
            return False
        self._next = time.monotonic() + self._seconds
        return True


class Leader:
    def __init__(
        self,
        config: Config,
        term: Term,
        client: "KubeClient",
        loop: asyncio.AbstractEventLoop,
        wake: threading.Event,
    ) -> None:
        self.term = term
        self.reported = ("", False)
        with term.fenced():
            Cluster.load()
            Cluster.objects.update(synced=False, problem="", observe=config.observe)
        self._client, self._wake = client, wake
        self._hint = ForkHint(client, config, loop, wake)
        self._tracker = Tracker(config, term.fenced, self._hint)
        self._archives = Archives(self._tracker, loop, wake)
        self._reconciler = Reconciler(self._tracker)
        self._watcher = Watcher(client, streams(config.fission_namespace), wake)
        self._watching = asyncio.run_coroutine_threadsafe(self._watcher.run(), loop)
        self._tick, self._heartbeat = Every(TICK * 0.9), Every(HEARTBEAT)
        self._housekeeping = Every(config.reconcile_interval)
        self._more_to_prune = False
        self._routes_rest_until = 0.0

    def close(self) -> None:
        self._watching.cancel()

    def step(self) -> None:
        # Read before draining, so that the events behind these answers are applied below.
        listed, problem, contact = self._watcher.listed, self._watcher.problem, self._watcher.contact
        tracker, reconciler = self._tracker, self._reconciler
        if events := self._watcher.drain():
            tracker.apply(events, timezone.now())
            del events
        if self._hint.arrived() and tracker.synced:
            tracker.detect_again(timezone.now())
        if listed and not tracker.synced:
            tracker.rebuild(timezone.now())
        now = timezone.now()
        fresh = not problem and now.timestamp() - contact < WATCHER_SILENCE.total_seconds()
        if tracker.synced and self._tick.due():
            if fresh and not self._hint.is_awaited:
                reconciler.start_removals(now)
            reconciler.wake_due(now)
        if tracker.synced:
            self._archives.step(now, packages_complete=fresh and not self._watcher.watches["Package"].absent)
        if tracker.synced and tracker.routes.has_backlog:
            self._catch_up_on_routes(now)
        if self._housekeeping.due() or self._more_to_prune:
            self._more_to_prune = reconciler.prune_history(now)
        if not problem and self._client.throttled_for > STALLED_AFTER.total_seconds():
            problem = SERVER_SLOW
        if not problem and reconciler.is_stalled(now):
            problem = SERVER_SLOW if self._client.congested else NOT_DISPATCHED
        if self._heartbeat.due() or self.reported != (problem, tracker.synced):
            reconciler.expire(now)
            self._report(problem, contact, now)

    def _catch_up_on_routes(self, now: datetime) -> None:
        """For at most half of the time: this thread shares the interpreter with the event loop."""
        if time.monotonic() >= self._routes_rest_until:
            started = time.thread_time()
            self._tracker.catch_up_on_routes(now)
            self._routes_rest_until = time.monotonic() + time.thread_time() - started
        self._wake.set()

    def _report(self, problem: str, contact: float, now: datetime) -> None:
        synced = self._tracker.synced
        fields: dict[str, object] = {"problem": problem, "synced": synced, "reconciler_ran_at": now}
        if contact:
            fields |= {
                "watcher_contact_at": datetime.fromtimestamp(contact, UTC),
                "server": self._client.server,
            }
        with self.term.fenced():
            Cluster.objects.update(**fields)
            if self.reported != (problem, synced):
                signals.tell_browsers()
                signals.wake_workers()
        if problem and not self.reported[0]:
            log.warning("Stale: %s", problem)
        elif self.reported[0] and not problem:
            log.info("In contact with the cluster again")
        self.reported = (problem, synced)
