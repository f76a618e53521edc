"""Keeps each tenant's TenantStatus in line with the database, and sends an Event for each new finding.

A tenant passes through three stages. It is *outdated* when its record was saved, when its TenantStatus changed, or when
an outage of Fission did. It is *queued* if a comparison then shows that something must be written. When its turn comes,
its writes are worked out afresh and *sent*. After that it rests for a moment and is outdated again, so that a lost,
refused or overtaken write needs no handling of its own.

Only the leader's thread calls this. The watch and the requests run on the event loop.
"""

import asyncio
import heapq
import logging
import threading
import time
from collections import Counter, deque
from collections.abc import Iterable
from concurrent.futures import Future
from contextlib import suppress
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING

from django.db.models import Q

from controller.findings import Finding
from controller.kube.errors import ApiError
from controller.kube.kinds import Availability, KubeObject, decode
from controller.kube.reflector import ListEvent, Reflector, WatchEvent
from controller.leader.controllers import Controllers
from controller.leader.publishing.planning import PATCH, Plan, Planner, Right
from controller.leader.publishing.sending import Outcome, Sender, may
from controller.leader.publishing.write_queue import TokenBucket, WriteQueue
from controller.lifecycle.queue import backoff
from controller.models import Cluster, Namespace, Phase, Published
from controller.tenant_status.kinds import TenantStatus

if TYPE_CHECKING:
    from controller.kube.client import KubeClient

log = logging.getLogger(__name__)

REQUESTS_PER_SECOND, WHILE_ONBOARDING, BURST = 20, 2, 30
MOST_IN_FLIGHT = 8  # Tenants. Each has one request under way at a time.
REST_SECONDS = 1  # Between two writes for one tenant. The watch usually delivers the first in that time.
LONGEST_BACKOFF_SECONDS = 300
COMPARED_AT_ONCE = 250
SHORTEST_PAUSE_SECONDS, SHARE_OF_TIME = 0.2, 0.2  # Limits on the leader's time for comparing.


class Publisher:
    def __init__(
        self,
        controllers: Controllers,
        watched: Iterable[type[KubeObject]],
        client: "KubeClient",
        loop: asyncio.AbstractEventLoop,
        wake: threading.Event,
    ) -> None:
        self._controllers, self._config, self._transaction = controllers, controllers.config, controllers.transaction
        self._client, self._loop, self._wake = client, loop, wake
        self._planner = Planner(controllers.cache, watched)

        self._events: deque[WatchEvent] = deque()
        self._reflector = Reflector(client, TenantStatus, self._events.append)
        self._watching: Future[None] | None = None
        self._is_watched = False  # False while the CRD is absent or may not be read.
        self._seen: dict[str, TenantStatus] = {}  # By namespace.
        self._outages: list[Finding] = []

        self._outdated: dict[str, None] = {}  # In the order in which they are compared.
        self._queue = WriteQueue()
        self._in_flight: dict[str, tuple[Plan, Future[Outcome]]] = {}
        self._resting: set[str] = set()
        self._rest_ends: list[tuple[float, str]] = []  # A heap.
        self._failures: Counter[str] = Counter()
        self._bucket = TokenBucket(BURST, time.monotonic())
        self._compare_at = 0.0

        self._denied: set[Right] = set()
        self._review: Future[set[Right]] | None = None
        self._review_at = 0.0

    def start(self) -> None:
        self._watching = asyncio.run_coroutine_threadsafe(self._reflector.run(), self._loop)

    def stop(self) -> None:
        for running in (self._watching, self._review, *(future for _, future in self._in_flight.values())):
            if running:
                running.cancel()

    def step(self, now: datetime, *, fresh: bool) -> None:
        """`fresh` says that the database's copy of the cluster is current. Nothing is written from a stale one."""
        self._take_watch_events()
        self._take_outcomes()
        if not fresh:
            return
        self._review_denied_rights()
        if time.monotonic() >= self._compare_at:
            started = time.thread_time()
            self._compare(now)
            took = time.thread_time() - started
            self._compare_at = time.monotonic() + max(SHORTEST_PAUSE_SECONDS, took / SHARE_OF_TIME)
        if self._queue and len(self._in_flight) < MOST_IN_FLIGHT:
            self._send(now)

    def _take_watch_events(self) -> None:
        while self._events:
            event = self._events.popleft()
            if isinstance(event, ListEvent):
                self._is_watched = event.availability == Availability.WATCHED
                self._seen = {namespace: decode(TenantStatus, data) for (namespace, _), data in event.objects.items()}
                self._outdate_all()
                continue
            if event.data is None:
                self._seen.pop(event.namespace, None)
            else:
                self._seen[event.namespace] = decode(TenantStatus, event.data)
            self._outdated[event.namespace] = None

    def _outdate_all(self) -> None:
        self._outdated |= dict.fromkeys([*self._controllers.namespaces.recorded, *self._seen])

    def _compare(self, now: datetime) -> None:
        """Compare one batch of outdated tenants, and queue those that need a write. Saved records go first."""
        if (outages := self._controllers.services.current.outages()) != self._outages:
            self._outages = outages
            self._outdate_all()
        while self._rest_ends and self._rest_ends[0][0] <= time.monotonic():
            _, name = heapq.heappop(self._rest_ends)
            self._resting.remove(name)
            self._outdated[name] = None

        names = {*self._take_saved_records(), *islice(self._outdated, COMPARED_AT_ONCE)}
        for name in names:
            self._outdated.pop(name, None)
        # The others are outdated again when their rest ends.
        for plan in self._plans(sorted(names - self._resting - self._in_flight.keys()), now):
            if plan.requests:
                self._queue.put(plan.name, plan.news)
            else:
                self._queue.discard(plan.name)
                self._failures.pop(plan.name, None)

    def _take_saved_records(self) -> list[str]:
        """The flag is cleared before the records are read, so that a change which the reading misses sets it again."""
        saved = dict(Namespace.objects.filter(status_outdated=True).values_list("uid", "name")[:COMPARED_AT_ONCE])
        if saved:
            with self._transaction():
                Namespace.objects.filter(uid__in=saved).update(status_outdated=False)
        return list(saved.values())

    def _plans(self, names: list[str], now: datetime) -> list[Plan]:
        if not names:
            return []
        sees_statuses = self._is_watched and not self._reflector.problem
        unavailable = self._denied if sees_statuses else {*self._denied, PATCH}
        if self._is_watched and not sees_statuses:  # The watch may resume with no new list, so do not forget them.
            self._outdated |= dict.fromkeys(names)
        return self._planner.plans(names, self._seen, self._controllers.services.current, unavailable, now)

    def _send(self, now: datetime) -> None:
        is_behind_others = self._client.is_queueing or _is_onboarding(now)
        self._bucket.fill(WHILE_ONBOARDING if is_behind_others else REQUESTS_PER_SECOND, time.monotonic())
        if not self._bucket.has_tokens or self._client.is_congested or not Cluster.load().may_write(now):
            return
        for _ in range(min(len(self._queue), MOST_IN_FLIGHT - len(self._in_flight))):
            if not self._bucket.has_tokens:
                return
            [plan] = self._plans([self._queue.pop()], now)
            if plan.requests:
                self._bucket.take(plan.requests)
                future = asyncio.run_coroutine_threadsafe(Sender(self._client, self._config, plan).send(), self._loop)
                future.add_done_callback(lambda _: self._wake.set())
                self._in_flight[plan.name] = plan, future

    def _take_outcomes(self) -> None:
        ended = [(plan, future.result()) for plan, future in self._in_flight.values() if future.done()]
        for plan, outcome in ended:
            del self._in_flight[plan.name]
            self._resting.add(plan.name)
            heapq.heappush(self._rest_ends, (time.monotonic() + self._rest_after(plan, outcome), plan.name))
            for verb, resource in outcome.denied - self._denied:
                log.warning("nsdash may not %s %s, and goes on without. See `nsdash doctor`.", verb, resource)
                self._review_at = time.monotonic() + self._config.reconcile_interval
            self._denied |= outcome.denied
        if to_store := [(plan, outcome) for plan, outcome in ended if outcome.created_uid or outcome.events]:
            with self._transaction():
                for plan, outcome in to_store:
                    _store(plan, outcome)

    def _rest_after(self, plan: Plan, outcome: Outcome) -> float:
        if outcome.error is None or outcome.denied:
            self._failures.pop(plan.name, None)
            return REST_SECONDS
        if not self._failures:  # The same error may be about to hit every tenant.
            log.warning("Cannot write the status or Events of %s, and will keep trying: %s", plan.name, outcome.error)
        self._failures[plan.name] += 1
        # A refusal lasts until someone acts, so it is not worth the requests of a retry every half minute.
        longest = self._config.reconcile_interval if outcome.error.is_server_unavailable else LONGEST_BACKOFF_SECONDS
        return max(REST_SECONDS, backoff(self._failures[plan.name], longest).total_seconds())

    def _review_denied_rights(self) -> None:
        """One access review now and then takes the place of a refused write for every tenant."""
        if self._review and self._review.done():
            granted, self._review = self._review.result(), None
            if granted:
                self._denied -= granted
                self._outdate_all()
        if self._denied and not self._review and time.monotonic() >= self._review_at:
            self._review_at = time.monotonic() + self._config.reconcile_interval
            self._review = asyncio.run_coroutine_threadsafe(self._granted_among(set(self._denied)), self._loop)

    async def _granted_among(self, rights: set[Right]) -> set[Right]:
        with suppress(ApiError):
            return {right for right in rights if await may(self._client, right)}
        return set()


def _is_onboarding(now: datetime) -> bool:
    is_being_worked_on = Q(due_at__lte=now) | Q(claim_until__isnull=False)
    return Namespace.objects.filter(is_being_worked_on, phase=Phase.PENDING).exists()


def _store(plan: Plan, outcome: Outcome) -> None:
    if not Namespace.objects.filter(uid=plan.uid).exists():
        return
    fields: dict[str, object] = {"events": [*plan.already_sent, *outcome.events]} if outcome.events else {}
    if outcome.created_uid:
        fields["status_uid"] = outcome.created_uid
    Published.objects.update_or_create(namespace_id=plan.uid, defaults=fields)
