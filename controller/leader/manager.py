"""Everything that runs during one term of leadership, stepped by one thread, as controller-runtime's manager is.

That thread never waits for the network. The informers and its few API requests run on the event
loop, and set `wake` when they have something. Each of its transactions first renews the leader's lease in the
database, so a leader that was frozen and has been replaced cannot write. That row is not the Lease in the cluster.
"""

import asyncio
import logging
import threading
import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from django.utils import timezone

from controller.basics.text import storable
from controller.components import catalog
from controller.config import Config, TrafficSource
from controller.contract.component import Component
from controller.database import signals
from controller.fission.objects import Package
from controller.fission.traffic.fleet import TRAFFIC_IS_OFF
from controller.kube.kinds import Availability
from controller.leader import kinds
from controller.leader.archives import Archives
from controller.leader.cluster_lease import ClusterLease
from controller.leader.controllers import Controllers
from controller.leader.fork_hint import ForkHint
from controller.leader.handler import EventHandler
from controller.leader.informers import Informers
from controller.leader.lease import LeaderTerm
from controller.leader.notifying import Notifying
from controller.leader.profile_status import ProfileStatuses
from controller.leader.publishing.publisher import Publisher
from controller.leader.timed_work import STALLED_AFTER, TimedWork
from controller.models import Cluster
from controller.models.cluster import LOST_CONTACT, TRAFFIC_NOT_READ, WATCHER_SILENCE
from controller.notifications.destinations import Destination
from controller.profiles.kinds import TenantProfile
from controller.traffic.monitor import TrafficMonitor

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


class Manager:
    def __init__(
        self,
        config: Config,
        components: Mapping[str, Component],
        destinations: Sequence[Destination],
        term: LeaderTerm,
        client: "KubeClient",
        loop: asyncio.AbstractEventLoop,
        wake: threading.Event,
    ) -> None:
        self.term = term
        reads_traffic = config.traffic != TrafficSource.OFF
        with term.fenced():
            Cluster.load()
            Cluster.objects.update(
                synced=False, problem="", traffic_problem=TRAFFIC_NOT_READ if reads_traffic else TRAFFIC_IS_OFF
            )
            kinds.forget_unwritten(components)
        self._client, self._wake = client, wake
        self._cluster_lease = ClusterLease(config, client, loop, wake, term.fenced)
        self._hint = ForkHint(client, config, loop, wake)
        self._controllers = Controllers(config, term.fenced, self._hint)
        self._handler = EventHandler(self._controllers)
        self._timed_work = TimedWork(self._controllers)
        self._archives = Archives(self._controllers, loop, wake)
        self._statuses = ProfileStatuses(config, client, loop, term.fenced)
        self._notifying = Notifying(config, destinations, term.fenced, timezone.now())
        self._traffic = TrafficMonitor(config, client, loop, term.fenced) if reads_traffic else None
        self._notifying_tick = Every(TICK / 2)
        self._tick, self._heartbeat = Every(TICK * 0.9), Every(HEARTBEAT)
        self._removals_tick = Every(HEARTBEAT)
        self._housekeeping = Every(config.reconcile_interval)
        self._more_to_prune = False
        self._routes_not_before = 0.0
        self._reported_problem, self._reported_synced = "", False

        watched = [*catalog.kinds_read(components.values(), config), *kinds.written()]
        self._handler.forget_all_but([each.kind.name for each in watched], timezone.now())
        self._informers = Informers(client, config.fission_namespace, loop, wake)
        self._publisher = None if config.observe else Publisher(self._controllers, watched, client, loop, wake)
        # Last, so that a failure above leaves no watch running.
        self._informers.start(watched)
        if self._publisher:
            self._publisher.start()

    def hand_over(self, *, is_last_worker: bool) -> None:
        """Write the cluster's Lease a last time. Call this on a clean stop, before `close`."""
        self._cluster_lease.write_last(release=is_last_worker)

    def close(self) -> None:
        self._cluster_lease.stop()
        self._informers.stop()
        self._statuses.stop()
        if self._publisher:
            self._publisher.stop()
        if self._traffic:
            self._traffic.stop()

    def step(self) -> None:
        # Read before draining, so that the events behind these values have been applied when the values are used.
        informers = self._informers
        have_synced, problem, contact = informers.have_synced, informers.problem, informers.contact
        self._cluster_lease.step()
        self._handle_events(have_synced and self._cluster_lease.is_decided)
        now = timezone.now()
        in_contact = now.timestamp() - contact < WATCHER_SILENCE.total_seconds()
        if self._handler.synced:
            self._cluster_lease.take_over_if_superseded(self._timed_work.hold_removals, now)
            self._do_timed_work(now, fresh=in_contact and not problem)
        if self._publisher:
            self._publisher.step(now, fresh=self._handler.synced and in_contact and not problem)
        if self._housekeeping.due() or self._more_to_prune:
            self._timed_work.prune_templates()
            self._more_to_prune = self._timed_work.prune_history(now)
        problem = problem or self._why_work_waits(now)
        status_changed = (problem, self._handler.synced) != (self._reported_problem, self._reported_synced)
        if self._heartbeat.due() or status_changed:
            self._timed_work.expire(now)
            informers.start(kinds.written())
            self._report(problem, contact, now, status_changed=status_changed)
        if self._traffic and self._reported_synced:
            self._traffic.start()
        if (self._handler.synced or problem) and self._notifying_tick.due():  # Start-up is not an outage.
            self._notifying.step(now, stale=problem or ("" if in_contact else LOST_CONTACT))

    def _handle_events(self, have_synced: bool) -> None:
        handler = self._handler
        if events := self._informers.drain():
            handler.apply(events, timezone.now())
            self._archives.note_events(events)
            del events  # The first lists are large, and `rebuild` needs its own memory.
        if self._hint.poll() and handler.synced:
            handler.detect_again(timezone.now())
        if have_synced and not handler.synced:
            handler.rebuild(timezone.now())

    def _do_timed_work(self, now: datetime, *, fresh: bool) -> None:
        controllers = self._controllers
        if self._tick.due():
            # Doubt never deletes: a label may have returned unseen, or the mode may be about to change.
            if fresh and not self._hint.is_pending:
                self._timed_work.start_removals(now)
                if self._removals_tick.due():
                    self._timed_work.restart_removals(now)
            controllers.due_work.check_echoes(now, self.term.fenced)
            controllers.notices.judge_unlabelled(now, self.term.fenced)
            self._timed_work.wake_due(now)
            if fresh and controllers.cache.has(TenantProfile, ""):
                self._statuses.step(now)
            if fresh and controllers.services.current.changes_with_time:
                self._handler.check_services(now)
        sees_packages = controllers.kinds.state(Package) == Availability.WATCHED
        self._archives.step(now, packages_complete=fresh and sees_packages)
        if controllers.routes.has_backlog:
            self._catch_up_on_routes(now)

    def _catch_up_on_routes(self, now: datetime) -> None:
        """Work on the route backlog at most half of the time, since this thread shares the GIL with the event loop."""
        if time.monotonic() >= self._routes_not_before:
            started = time.thread_time()
            self._controllers.serving.catch_up_on_routes(now, self.term.fenced)
            self._routes_not_before = time.monotonic() + time.thread_time() - started
        self._wake.set()

    def _why_work_waits(self, now: datetime) -> str:
        if self._client.seconds_throttled > STALLED_AFTER.total_seconds():
            return SERVER_SLOW
        if self._cluster_lease.problem and (not self._cluster_lease.is_decided or Cluster.load().lease_has_lapsed(now)):
            return self._cluster_lease.problem
        if self._timed_work.is_stalled(now):
            return SERVER_SLOW if self._client.is_congested else NOT_DISPATCHED
        return ""

    def _report(self, problem: str, contact: float, now: datetime, *, status_changed: bool) -> None:
        synced = self._handler.synced
        fields: dict[str, object] = {"problem": problem, "synced": synced, "reconciler_ran_at": now}
        if contact:
            fields["watcher_contact_at"] = datetime.fromtimestamp(contact, UTC)
            fields |= {"server": self._client.server, "context": storable(self._client.context)}
        with self.term.fenced():
            Cluster.objects.update(**fields)
            if status_changed:
                signals.notify_browsers()
                signals.wake_workers()
        if problem and not self._reported_problem:
            log.warning("Stale: %s", problem)
        elif self._reported_problem and not problem:
            log.info("In contact with the cluster again")
        self._reported_problem, self._reported_synced = problem, synced
