"""Runs batches from the queue on the event loop, and stores their results in the database.

Three threads meet here. A Celery thread claims a batch and waits. The event loop runs the batch's rounds concurrently,
and appends each result to a list. The `results` thread stores that list in one transaction. While other rounds are
running it waits briefly for them, because one transaction for a batch costs far less than one for each namespace.

A claim is a token in the database that keeps other workers off a namespace. Each round has one first result, with the
components that finished in time, and storing it ends the namespace's claim. A component that is still running then gets
a claim of its own, which the `results` thread renews. When that component finishes, it is stored as a late result. If
the worker dies, its claims expire and another worker repeats the work.
"""

import asyncio
import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from django.db import Error, InterfaceError, OperationalError
from django.utils import timezone

from controller.config import Config
from controller.contract.component import Component
from controller.contract.workspace import Workspace
from controller.database import db
from controller.dispatch import claims, results
from controller.dispatch.attempts import attempt
from controller.dispatch.jobs import AttemptResult, Job, RoundResult
from controller.dispatch.threads import Threads
from controller.findings import WaitReason
from controller.models import State

if TYPE_CHECKING:
    from controller.kube.client import KubeClient

log = logging.getLogger(__name__)

SLOW_COMPONENT_WAIT = 0.7  # How long quick components wait for a slow one, to be stored in one write.
MOST_SLOW_WAITS = 8  # How often that wait repeats while API requests queue. A claim must outlast the total.
BATCHING_WAIT = 0.2  # How long a result waits for those of other namespaces, if any are under way.
STORE_TRIES = 5
RENEW_EVERY = 4


class Dispatcher:
    def __init__(
        self,
        config: Config,
        components: Mapping[str, Component],
        client: "KubeClient",
        loop: asyncio.AbstractEventLoop,
        on_progress: Callable[[], None],
    ) -> None:
        self._on_progress = on_progress
        self._config, self._components, self._client, self._loop = config, components, client, loop
        self._threads = Threads()
        self._stopping = threading.Event()
        self._changed = threading.Condition()
        self._unstored: list[RoundResult] = []
        self._running_rounds = 0  # Rounds that have no first result yet.
        self._tokens: Counter[str] = Counter()  # How many results are still to be stored, by claim token.
        # Attempts that outlasted their round, each with its namespace's UID and its claim token.
        self._slow_attempts: dict[asyncio.Task[AttemptResult], tuple[str, str]] = {}
        self._writer = threading.Thread(target=self._run_writer, name="results", daemon=True)
        self._writer.start()

    def dispatch(self) -> bool:
        """Run one batch, if there is one. Returns once each namespace has its first result."""
        while self._client.is_congested and not self._stopping.wait(0.02):
            self._on_progress()  # Backing off is not being stuck.
        jobs = [] if self._stopping.is_set() else claims.claim(self._config, timezone.now())
        if not jobs:
            self._on_progress()
            return False
        with self._changed:
            self._running_rounds += len(jobs)
            self._tokens[jobs[0].round.token] += len(jobs)
        with suppress(CancelledError):
            asyncio.run_coroutine_threadsafe(self._run_batch(jobs), self._loop).result()
        return True

    def stop(self) -> None:
        """Store the finished results, and release the remaining claims for another worker."""
        self._stopping.set()
        with self._changed:
            self._changed.notify()
        self._writer.join(2)
        with self._changed:
            tokens = list(self._tokens)
        if tokens:
            claims.abandon(tokens, timezone.now())

    async def _run_batch(self, jobs: list[Job]) -> None:
        await asyncio.gather(*map(self._run_round, jobs))

    async def _run_round(self, job: Job) -> None:
        workspace = Workspace(self._client, job.snapshot, writable=not job.read_only, repairs=job.repairs)
        all_components = self._components.values()
        tasks = {
            component.name: asyncio.create_task(attempt(component, job, workspace, self._threads, all_components))
            for component in job.to_run(self._components, timezone.now())
        }
        # A component that failed last time may be slow again, and waiting for it would hold up other namespaces.
        if expected := [task for name, task in tasks.items() if job.state(name) != State.FAILED]:
            await self._wait_for(expected)
        running = [name for name, task in tasks.items() if not task.done()]
        finished = {name: _result_of(task) for name, task in tasks.items() if task.done()}
        self._put(RoundResult(job, finished, running))
        for name in running:
            self._slow_attempts[tasks[name]] = (job.record.uid, job.round.token)
            tasks[name].add_done_callback(partial(self._put_late_result, job, name))

    async def _wait_for(self, attempts: list[asyncio.Task[AttemptResult]]) -> None:
        """Wait briefly for the attempts, and longer while the client is queueing API requests.

        In a burst, attempts are slow only because of that queue. Ending the round early would gain nothing, and each
        late result would cost another transaction.
        """
        for _ in range(MOST_SLOW_WAITS):
            _, running = await asyncio.wait(attempts, timeout=SLOW_COMPONENT_WAIT)
            if not (running and self._client.is_queueing):
                return

    def _put_late_result(self, job: Job, name: str, task: asyncio.Task[AttemptResult]) -> None:
        del self._slow_attempts[task]
        self._put(RoundResult(job, {name: _result_of(task)}, late=True))

    def _put(self, result: RoundResult) -> None:
        with self._changed:
            self._unstored.append(result)
            self._tokens[result.job.round.token] += len(result.running)
            if not result.late:
                self._running_rounds -= 1
            # The writer waits first for any result, and then for the last round.
            if len(self._unstored) == 1 or self._running_rounds == 0:
                self._changed.notify()

    def _run_writer(self) -> None:
        stopping, renewed_at = self._stopping.is_set, time.monotonic()
        while not stopping():
            with self._changed:
                self._changed.wait_for(lambda: self._unstored or stopping(), RENEW_EVERY)
                self._changed.wait_for(lambda: not self._running_rounds or stopping(), BATCHING_WAIT)
                round_results, self._unstored = self._unstored, []
            if round_results:
                self._store(round_results)
            with self._changed:
                self._tokens -= Counter(result.job.round.token for result in round_results)
            if time.monotonic() - renewed_at >= RENEW_EVERY:
                renewed_at = time.monotonic()
                self._renew_claims()
        with self._changed:  # These arrived during the last store.
            round_results, self._unstored = self._unstored, []
        if round_results:
            self._store(round_results)
        db.recover()

    def _renew_claims(self) -> None:
        """Renew slow components' claims, since waiting for the API server can take longer than a claim lasts."""
        if slow := list(self._slow_attempts.copy().values()):
            try:
                claims.renew(slow, timezone.now())
            except Error:
                db.recover()  # If the claims expire, the work is only done twice.

    def _store(self, round_results: list[RoundResult]) -> None:
        for tries in range(1, STORE_TRIES + 1):
            try:
                results.store(round_results, self._components, self._config, timezone.now())
                self._on_progress()
                return
            except (OperationalError, InterfaceError):
                db.recover()
                if tries == STORE_TRIES or self._stopping.wait(tries - 1):
                    log.exception(
                        "Cannot store %d results; their rounds will run again when the claims expire",
                        len(round_results),
                    )
                    return
            except Exception:
                db.recover()
                if len(round_results) == 1:
                    log.exception(
                        "Cannot store the result for namespace %s; its round will run again",
                        round_results[0].job.record.name,
                    )
                    return
                for result in round_results:  # Store them singly, so that one bad result loses no others.
                    self._store([result])
                return


def _result_of(task: asyncio.Task[AttemptResult]) -> AttemptResult:
    if task.cancelled():
        return AttemptResult(State.PENDING, WaitReason.CANCELLED, "The attempt was cancelled.", retry=True)
    return task.result()
