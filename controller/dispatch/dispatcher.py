"""Takes batches from the queue to the event loop, and their answers back to the database.

Three threads meet here. A Celery thread claims a batch and waits. The event loop runs its rounds, all at
once, and puts each answer on a list. The `results` thread stores whatever is on that list in one
transaction. It lingers while other rounds are under way, because one transaction for a batch costs far less
than one for each namespace; when nothing else is running it stores at once.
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
MOST_WAIT_FACTOR = 8  # Times that, while requests queue. A claim must outlast it.
BATCHING_WAIT = 0.2  # How long an answer waits for those of other namespaces, if any are under way.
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
        self._answers: list[RoundResult] = []
        self._rounds = 0  # That have not given their first answer.
        self._tokens: Counter[str] = Counter()  # Answers still to be stored, by claim.
        self._slow_attempts: dict[asyncio.Task[AttemptResult], tuple[str, str]] = {}  # Each with its UID and claim.
        self._writer = threading.Thread(target=self._write, name="results", daemon=True)
        self._writer.start()

    def dispatch(self) -> bool:
        """Run one batch, if there is one. Returns once each namespace has its first answer."""
        while self._client.congested and not self._stopping.wait(0.02):
            self._on_progress()  # Backing off is not being stuck.
        jobs = [] if self._stopping.is_set() else claims.claim(self._config, timezone.now())
        if not jobs:
            self._on_progress()
            return False
        with self._changed:
            self._rounds += len(jobs)
            self._tokens[jobs[0].round.token] += len(jobs)
        with suppress(CancelledError):
            asyncio.run_coroutine_threadsafe(self._run_batch(jobs), self._loop).result()
        return True

    def stop(self) -> None:
        """Store what has answered, and hand the rest back for another worker."""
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
        everyone = self._components.values()
        tasks = {
            component.name: asyncio.create_task(attempt(component, job, workspace, self._threads, everyone))
            for component in job.to_run(self._components, timezone.now())
        }
        # One that failed last time may well be slow again, and waiting would hold up other namespaces.
        if expected := [task for name, task in tasks.items() if job.state(name) != State.FAILED]:
            await self._wait_for(expected)
        running = [name for name, task in tasks.items() if not task.done()]
        self._put(RoundResult(job, {name: _outcome(task) for name, task in tasks.items() if task.done()}, running))
        for name in running:
            self._slow_attempts[tasks[name]] = (job.record.uid, job.round.token)
            tasks[name].add_done_callback(partial(self._answer_late, job, name))

    async def _wait_for(self, attempts: list[asyncio.Task[AttemptResult]]) -> None:
        """In a burst, an attempt is slow only because its requests wait their turn.

        Giving up on it then would gain nothing, and would cost another transaction for each late answer.
        """
        for _ in range(MOST_WAIT_FACTOR):
            _, running = await asyncio.wait(attempts, timeout=SLOW_COMPONENT_WAIT)
            if not (running and self._client.is_queueing):
                return

    def _answer_late(self, job: Job, name: str, task: asyncio.Task[AttemptResult]) -> None:
        del self._slow_attempts[task]
        self._put(RoundResult(job, {name: _outcome(task)}, late=True))

    def _put(self, answer: RoundResult) -> None:
        with self._changed:
            self._answers.append(answer)
            self._tokens[answer.job.round.token] += len(answer.running)
            if not answer.late:
                self._rounds -= 1
            # The writer waits first for any answer, and then for the last round.
            if len(self._answers) == 1 or self._rounds == 0:
                self._changed.notify()

    def _write(self) -> None:
        stopping, renewed_at = self._stopping.is_set, time.monotonic()
        while not stopping():
            with self._changed:
                self._changed.wait_for(lambda: self._answers or stopping(), RENEW_EVERY)
                self._changed.wait_for(lambda: not self._rounds or stopping(), BATCHING_WAIT)
                answers, self._answers = self._answers, []
            if answers:
                self._store(answers)
            with self._changed:
                self._tokens -= Counter(answer.job.round.token for answer in answers)
            if time.monotonic() - renewed_at >= RENEW_EVERY:
                renewed_at = time.monotonic()
                self._renew_claims()
        db.recover()

    def _renew_claims(self) -> None:
        """A component that waits for the API server can run for longer than a claim lasts."""
        if slow := list(self._slow_attempts.copy().values()):
            try:
                claims.renew(slow, timezone.now())
            except Error:
                db.recover()  # If they expire, the work is only done twice.

    def _store(self, answers: list[RoundResult]) -> None:
        for tries in range(1, STORE_TRIES + 1):
            try:
                results.store(answers, self._components, self._config, timezone.now())
                self._on_progress()
                return
            except (OperationalError, InterfaceError):
                db.recover()
                if tries == STORE_TRIES or self._stopping.wait(tries - 1):
                    log.exception("Cannot store %d answers; their claims will expire and run again", len(answers))
                    return
            except Exception:
                db.recover()
                if len(answers) == 1:
                    log.exception("Cannot store the answer for %s; it will run again", answers[0].job.record.name)
                    return
                for answer in answers:  # One of them is at fault, and must not cost the others.
                    self._store([answer])
                return


def _outcome(task: asyncio.Task[AttemptResult]) -> AttemptResult:
    if task.cancelled():
        return AttemptResult(State.PENDING, WaitReason.CANCELLED, "It was cancelled.", retry=True)
    return task.result()
