"""Stores a batch of answers: statuses, findings, phases and history, in one transaction.

An answer was worked out from a snapshot, and the record may have moved on since. So each is checked twice.
Its claim must still hold, or the work has gone to someone else. And it must be `current`: an answer about
attaching says nothing of a namespace that has begun removal. What it did to the cluster is recorded anyway.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta

from controller.basics import counters
from controller.basics.digests import digest
from controller.components.profiles import NAME as PROFILES
from controller.config import Config, Strategy
from controller.contract.inventory import Inventory
from controller.database.db import upsert, writing
from controller.dispatch import events
from controller.dispatch.jobs import AttemptResult, Job, Purpose, RoundResult
from controller.findings import Finding, health_of
from controller.fission.control_plane import as_bits
from controller.fission.judges import dependencies
from controller.lifecycle import findings, owned, phases, queue, records
from controller.models import Cluster, ComponentStatus, Health, Namespace, Phase, State, WrittenKind
from controller.models.history import NewEvent
from controller.models.states import MANAGED, WANTED


def store(answers: Sequence[RoundResult], components: Collection[str], config: Config, now: datetime) -> None:
    with writing():
        batch = _Batch(answers, components, config, now)
        for answer in answers:
            if record := batch.records.get(answer.job.record.uid):
                batch.apply(record, answer)
        batch.save()
        _note_written_kinds(answers)
        if any(PROFILES in answer.outcomes for answer in answers):
            Cluster.objects.filter(profile_counts_outdated=False).update(profile_counts_outdated=True)


def _note_written_kinds(answers: Sequence[RoundResult]) -> None:
    """The leader starts a watch for each."""
    kinds = {
        (component, *kind)
        for answer in answers
        for component, outcome in answer.outcomes.items()
        for kind in outcome.unwatched_kinds
    }
    rows = [WrittenKind(component=component, api_version=version, kind=kind) for component, version, kind in kinds]
    WrittenKind.objects.bulk_create(rows, ignore_conflicts=True)


class _Batch:
    def __init__(
        self, answers: Sequence[RoundResult], components: Collection[str], config: Config, now: datetime
    ) -> None:
        self.records = Namespace.objects.in_bulk({answer.job.record.uid for answer in answers})
        self._statuses = records.load_statuses(self.records.values())
        self._before = {status.pk for status in self._all_statuses()}
        self._components, self._config, self._now = components, config, now
        self._findings: defaultdict[Namespace, dict[str, Sequence[Finding]]] = defaultdict(dict)
        self._history: list[NewEvent] = []
        self._owned = owned.Reports({answer.job.record.uid for answer in answers if _concerns_ownership(answer)})
        self._removed: list[Namespace] = []

    def apply(self, record: Namespace, answer: RoundResult) -> None:
        job, statuses = answer.job, self._statuses[record.uid]
        self._history += events.of_writes(record, answer.outcomes, self._now)
        outcomes = self._still_claimed(record, answer)
        for name, outcome in answer.outcomes.items():
            if name in statuses and outcome.inventory is not None:
                _keep_inventory(statuses[name], outcome.inventory, claimed=name in (outcomes or ()))
            if outcome.ownership:
                is_current = name in (outcomes or ()) and _is_current(job, record)
                self._owned.add(record, name, outcome.ownership, is_current=is_current)
        if outcomes is None:
            if record.phase in MANAGED and any(outcome.made for outcome in answer.outcomes.values()):
                queue.request(record, self._now)  # A worker that was frozen may have made what is no longer wanted.
            return
        current = _is_current(job, record)
        for name, outcome in outcomes.items():
            if name not in statuses:
                continue
            if current:
                self._accept(record, statuses[name], outcome)
            else:
                queue.accept(statuses[name], None)
            if answer.late and (not current or queue.is_outdated(record, job.round)):
                queue.mark_behind(record, statuses[name], self._now)
        if current and job.purpose == Purpose.ATTACH:
            if not answer.late:
                record.served = job.snapshot.served
                record.depends_on = as_bits(dependencies.of_tenant(job.snapshot))
            self._settle_attached(record, outcomes)
        elif current and job.may_remove:
            self._settle_detached(record, outcomes)
        queue.reschedule(record, statuses.values(), self._now)

    def save(self) -> None:
        statuses = self._all_statuses()
        if dropped := self._before - {status.pk for status in statuses}:
            ComponentStatus.objects.filter(pk__in=dropped).delete()
        upsert(statuses, "namespace", "component")
        history = [*self._history, *findings.replace(self._findings, self._now)]
        records.save(list(self.records.values()), history, self._now)
        self._owned.save(self._config, self._now)
        owned.forget_after_removal(self._removed)

    def _all_statuses(self) -> list[ComponentStatus]:
        return [status for named in self._statuses.values() for status in named.values()]

    def _still_claimed(self, record: Namespace, answer: RoundResult) -> Mapping[str, AttemptResult] | None:
        """The outcomes that count, or None if the answer's claim has gone. A first answer ends its round."""
        statuses, job = self._statuses[record.uid], answer.job
        if answer.late:
            claimed = {name for name, status in statuses.items() if status.claim == job.round.token}
            return {name: outcome for name, outcome in answer.outcomes.items() if name in claimed} or None
        if record.claim != job.round.token:
            return None
        if record.phase != Phase.REMOVED:
            self._match_components(record)
        queue.end_round(
            record,
            statuses,
            job.round,
            self._now,
            answered=answer.outcomes,
            running=answer.running,
            attaching=job.purpose == Purpose.ATTACH,
        )
        return answer.outcomes

    def _match_components(self, record: Namespace) -> None:
        """One that was added gets a status, and one that was taken out loses its own."""
        statuses = self._statuses[record.uid]
        for name in self._components:
            if name not in statuses:
                statuses[name] = ComponentStatus(namespace_id=record.uid, component=name)
        for name in [name for name in statuses if name not in self._components]:
            del statuses[name]
            self._owned.drop_component(record, name)
            self._findings[record][name] = []

    def _accept(self, record: Namespace, status: ComponentStatus, outcome: AttemptResult) -> None:
        status.attempts = status.attempts + 1 if outcome.retry else 0
        again_at = None
        if outcome.retry:
            again_at = self._now + queue.backoff(status.attempts, self._config.reconcile_interval)
        elif outcome.recheck_in is not None:
            again_at = self._now + timedelta(seconds=outcome.recheck_in)

        if outcome.learnt_nothing:
            # Until the retry the namespace is not up to date, so nobody takes it for checked.
            queue.mark_behind(record, status, again_at or self._now)
            if status.state != State.FAILED:
                status.reason, status.message = outcome.reason, outcome.message
            if not status.findings_digest:
                self._set_findings(status, outcome)
            return
        queue.accept(status, again_at)
        counters.add("component_results", status.component, outcome.state)
        self._history += events.of_component(status, outcome, self._now)
        status.state, status.reason, status.message = outcome.state, outcome.reason, outcome.message
        status.details, status.unchecked, status.proof = outcome.details, outcome.unchecked, outcome.proof
        status.broken = outcome.broken
        self._set_findings(status, outcome)

    def _set_findings(self, status: ComponentStatus, outcome: AttemptResult) -> None:
        findings_digest = digest(outcome.findings) if outcome.findings else ""
        if findings_digest != status.findings_digest:
            status.findings_digest = findings_digest
            status.severity = health_of((finding.severity for finding in outcome.findings), without_any="")
            self._findings[self.records[status.namespace_id]][status.component] = outcome.findings

    def _settle_attached(self, record: Namespace, outcomes: Mapping[str, AttemptResult]) -> None:
        statuses = self._statuses[record.uid].values()
        phase_before, health_before = record.phase, record.health
        phase = phases.attached_phase([each.state for each in statuses], was_active=phase_before == Phase.ACTIVE)
        if phase_before in WANTED and phase != phase_before:
            if phase_before == Phase.PENDING and phase == Phase.ACTIVE:
                counters.add_onboarding((self._now - record.phase_since).total_seconds())
            self._history.append(phases.enter(record, phase, self._now, events.why(phase, statuses)))
        if record.phase == Phase.PENDING:
            record.health = Health.UNKNOWN
        else:
            record.health = health_of(status.severity for status in statuses)
        if record.phase == phase_before and record.health != health_before:
            self._history.append(events.of_health(record, health_before, outcomes, self._now))

    def _settle_detached(self, record: Namespace, outcomes: Mapping[str, AttemptResult]) -> None:
        statuses, strategy = self._statuses[record.uid], self._config.removal_strategy
        if strategy == Strategy.TRACK_ONLY or all(status.state == State.REMOVED for status in statuses.values()):
            self._history.append(phases.finish_removal(record, strategy, self._now, self._owned.left_for_pods(record)))
            self._removed.append(record)
            self._findings[record] |= {name: [] for name, status in statuses.items() if status.findings_digest}
            statuses.clear()
            return
        record.health = health_of((status.severity for status in statuses.values()), without_any=Health.UNKNOWN)
        if any(outcome.state == State.REMOVED for outcome in outcomes.values()):
            queue.continue_now(record, self._now)


def _concerns_ownership(answer: RoundResult) -> bool:
    return answer.job.purpose == Purpose.DETACH or any(outcome.ownership for outcome in answer.outcomes.values())


def _is_current(job: Job, record: Namespace) -> bool:
    if job.purpose != Purpose.of(record):
        return False
    # A new generation during removal means that an object appeared which this round missed.
    return job.purpose == Purpose.ATTACH or job.round.generation == record.generation


def _keep_inventory(status: ComponentStatus, inventory: Inventory, *, claimed: bool) -> None:
    """An attempt that lost its claim may still have created something, which must not be forgotten."""
    if not claimed:
        newer = Inventory(status.inventory)
        newer.add_missing(inventory)
        inventory = newer
    status.inventory = inventory.stored()
