"""Stores a batch of answers: statuses, findings, phases and history, in one transaction."""

import random
from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from operator import attrgetter

from controller import counters
from controller.components.proof import digest
from controller.config import TRACK_ONLY, Config
from controller.db import save_all, writing
from controller.dispatch import claims, history
from controller.dispatch.jobs import Answer, Mode, Outcome
from controller.dispatch.snapshots import load_statuses
from controller.lifecycle import phases, records
from controller.models import ComponentStatus, Event, Finding, Health, Namespace, Phase, Priority, State
from controller.models.states import WANTED

_stored_fields = attrgetter(*(field.attname for field in ComponentStatus._meta.concrete_fields))


def backoff(attempts: int, longest: float) -> float:
    """About 1 s after the first failure, doubling up to the reconcile interval."""
    return min(2.0 ** min(attempts - 1, 30), longest) * random.uniform(0.8, 1)


def store(answers: Sequence[Answer], components: Collection[str], config: Config, now: datetime) -> None:
    with writing():
        batch = _Batch({answer.job.record.uid for answer in answers}, components, config, now)
        for answer in answers:
            if record := batch.records.get(answer.job.record.uid):
                batch.apply(record, answer)
        batch.save()


class _Batch:
    def __init__(self, uids: set[str], components: Collection[str], config: Config, now: datetime) -> None:
        self.records = {record.uid: record for record in Namespace.objects.filter(uid__in=uids)}
        self._statuses = load_statuses([uid for uid, record in self.records.items() if record.judged_generation])
        self._before = {s.pk: _stored_fields(s) for named in self._statuses.values() for s in named.values()}
        self._had_findings = {
            (uid, name) for uid, named in self._statuses.items() for name, s in named.items() if s.findings_digest
        }
        self._components, self._config, self._now = components, config, now
        self._findings: dict[tuple[str, str], list[Finding]] = {}
        self._events: list[Event] = []

    def apply(self, record: Namespace, answer: Answer) -> None:
        job, statuses = answer.job, self._statuses[record.uid]
        # What was done to the cluster is history, even if the answer is no longer wanted.
        self._events += history.of_changes(job, answer.outcomes, self._now)
        if answer.late:
            outcomes = {n: o for n, o in answer.outcomes.items() if n in statuses and statuses[n].claim == job.token}
            if not outcomes:
                return
        elif record.claim == job.token:
            outcomes = dict(answer.outcomes)
            self._end_round(record, answer)
        else:
            return
        # A new generation during removal means that an object appeared which this round missed.
        current = job.mode == Mode.of(record) and (
            job.mode == Mode.ATTACH or job.record.generation == record.generation
        )
        for name, outcome in outcomes.items():
            status = statuses.get(name)
            if status is None:
                continue
            status.claim, status.due_at, status.behind = "", None, None
            if current and outcome.learnt_nothing:
                self._postpone(status, outcome, record)
            elif current:
                self._update(status, outcome)
            if answer.late and (not current or job.record.generation < record.judged_generation):
                status.due_at, status.behind = self._now, record.observed_generation
        if current and job.mode == Mode.ATTACH:
            record.served = record.served if answer.late else job.snapshot.served
            self._settle_attached(record, outcomes)
        elif current and job.may_remove:
            self._settle_detached(record, outcomes)
        self._schedule(record)

    def _end_round(self, record: Namespace, answer: Answer) -> None:
        statuses = self._statuses[record.uid]
        record.claim, record.claim_until = "", None
        record.judged_generation = max(record.judged_generation, answer.job.record.generation)
        if record.phase == Phase.REMOVED:
            return
        for name in self._components:
            if name not in statuses:
                statuses[name] = ComponentStatus(namespace_id=record.uid, component=name)
        for name in [name for name in statuses if name not in self._components]:
            del statuses[name]
            self._findings[record.uid, name] = []
        for name, status in statuses.items():
            # It was due and this round could not run it, so it would stay due for ever.
            passed_over = answer.job.mode != Mode.ATTACH and name not in answer.outcomes
            if passed_over and status.due_at and status.due_at.timestamp() <= answer.job.snapshot.now:
                status.claim, status.due_at, status.behind = "", None, None
            # It was still running when this round began, and has since answered about an older state.
            skipped = answer.job.mode == Mode.ATTACH and answer.job.record.dirty and name not in answer.outcomes
            if skipped and not status.claim:
                status.due_at, status.behind = self._now, record.observed_generation
        for name in answer.running:
            status = statuses[name]
            status.claim, status.behind = answer.job.token, record.observed_generation
            status.due_at = self._now + claims.DURATION

    def _postpone(self, status: ComponentStatus, outcome: Outcome, record: Namespace) -> None:
        """Try again later. Until then the namespace is not up to date, so nobody takes it for checked."""
        status.attempts, status.behind = status.attempts + 1, record.observed_generation
        status.due_at = self._now + timedelta(seconds=backoff(status.attempts, self._config.reconcile_interval))
        if status.state != State.FAILED:
            status.reason, status.message = outcome.reason, outcome.message
        if not status.findings_digest:
            self._set_findings(status, outcome)

    def _update(self, status: ComponentStatus, outcome: Outcome) -> None:
        counters.add("component_results", status.component, outcome.state)
        self._events += history.of_component(status, outcome, self._now)
        status.state, status.reason, status.message = outcome.state, outcome.reason, outcome.message
        status.details, status.proof = outcome.details, outcome.proof
        status.attempts = status.attempts + 1 if outcome.retry else 0
        wait = backoff(status.attempts, self._config.reconcile_interval) if outcome.retry else outcome.recheck_in
        status.due_at = None if wait is None else self._now + timedelta(seconds=wait)
        self._set_findings(status, outcome)

    def _set_findings(self, status: ComponentStatus, outcome: Outcome) -> None:
        findings_digest = digest(outcome.findings) if outcome.findings else ""
        if findings_digest != status.findings_digest:
            status.findings_digest = findings_digest
            status.severity = min((finding.severity for finding in outcome.findings), default="")  # error < warning
            self._findings[status.namespace_id, status.component] = _finding_rows(status, outcome)

    def _settle_attached(self, record: Namespace, outcomes: dict[str, Outcome]) -> None:
        statuses = self._statuses[record.uid].values()
        before, health = record.phase, record.health
        if before in WANTED and (phase := phases.attached_phase([s.state for s in statuses], before)) != before:
            if (before, phase) == (Phase.PENDING, Phase.ACTIVE):
                counters.add_onboarding((self._now - record.phase_since).total_seconds())
            self._events.append(phases.enter(record, phase, self._now, history.why(phase, statuses)))
        record.health = Health.UNKNOWN if record.phase == Phase.PENDING else _worst(statuses) or Health.OK
        if record.phase == before and record.health != health:
            self._events.append(history.of_health(record, outcomes, self._now))

    def _settle_detached(self, record: Namespace, outcomes: dict[str, Outcome]) -> None:
        statuses, strategy = self._statuses[record.uid], self._config.removal_strategy
        if strategy == TRACK_ONLY or all(status.state == State.REMOVED for status in statuses.values()):
            message = "Its objects were left in the cluster." if strategy == TRACK_ONLY else "Every component detached."
            self._events.append(phases.finish_removal(record, strategy, self._now, message))
            self._findings.update({(record.uid, name): [] for name in statuses})
            statuses.clear()
            return
        record.health = _worst(statuses.values()) or Health.UNKNOWN
        if any(outcome.state == State.REMOVED for outcome in outcomes.values()):
            record.due_at, record.priority = self._now, Priority.NEW  # Others may have waited for these.

    def _schedule(self, record: Namespace) -> None:
        statuses = self._statuses[record.uid].values()
        answered = min([record.judged_generation, *(s.behind for s in statuses if s.behind is not None)])
        record.observed_generation = max(record.observed_generation, answered)
        # A change came in during the round. Its due time may be later than `now`, which was read before the lock.
        if record.dirty and record.due_at:
            return
        if times := [status.due_at for status in statuses if status.due_at]:
            if record.due_at is None or record.due_at > self._now:
                record.due_at = min(times)
                record.priority = Priority.CHANGE if record.due_at <= self._now else Priority.FLEET
        elif record.due_at and record.due_at > self._now:
            record.due_at, record.priority = None, Priority.SWEEP

    def save(self) -> None:
        statuses = [status for named in self._statuses.values() for status in named.values()]
        if dropped := self._before.keys() - {status.pk for status in statuses}:
            ComponentStatus.objects.filter(pk__in=dropped).delete()
        changed = [status for status in statuses if self._before.get(status.pk) != _stored_fields(status)]
        save_all(changed, key=("namespace_id", "component"))
        replaced = defaultdict(list)
        for uid, component in self._had_findings & self._findings.keys():
            replaced[component].append(uid)
        for component, uids in replaced.items():
            Finding.objects.filter(component=component, namespace__in=uids).delete()
        save_all([row for rows in self._findings.values() for row in rows])
        records.save(list(self.records.values()), self._events, self._now)


def _worst(statuses: Collection[ComponentStatus]) -> str:
    return min((status.severity for status in statuses if status.severity), default="")


def _finding_rows(status: ComponentStatus, outcome: Outcome) -> list[Finding]:
    rows, causes = [], set()
    for finding in outcome.findings:
        cause = (finding.reason, finding.severity)
        rows.append(
            Finding(
                namespace_id=status.namespace_id,
                component=status.component,
                first=cause not in causes,
                **vars(finding),
            )
        )
        causes.add(cause)
    return rows
