"""Stores a batch of round results in one transaction: statuses, findings, phases and history.

A result comes from a snapshot, and the namespace's record may have changed since. So each result must pass two checks.
Its claim must still hold, or the work has gone to another worker. And it must be current: a result about attaching says
nothing about a namespace whose removal has begun. Writes to the cluster are recorded even if a check fails, because
they did happen.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from datetime import datetime, timedelta

from controller.basics import counters
from controller.basics.digests import digest
from controller.components.profiles import NAME as PROFILES
from controller.config import Config, Strategy
from controller.contract.inventory import Inventory
from controller.database.db import upsert, writing
from controller.dispatch import events, function_statuses
from controller.dispatch.jobs import AttemptResult, Job, Purpose, RoundResult
from controller.findings import Finding, Fix, health_of
from controller.fission.control_plane import as_bits
from controller.fission.judges import dependencies
from controller.lifecycle import findings, owned, phases, queue, records
from controller.models import Cluster, ComponentStatus, Health, Namespace, Phase, State, WrittenKind
from controller.models.history import NewEvent
from controller.models.states import MANAGED, WANTED


def store(round_results: Sequence[RoundResult], components: Collection[str], config: Config, now: datetime) -> None:
    with writing():
        batch = _Batch(round_results, components, config, now)
        for round_result in round_results:
            if record := batch.records.get(round_result.job.record.uid):
                batch.apply(record, round_result)
        batch.save()
        _note_written_kinds(round_results)
        if any(PROFILES in round_result.outcomes for round_result in round_results):
            Cluster.objects.filter(profile_counts_outdated=False).update(profile_counts_outdated=True)


def _note_written_kinds(round_results: Sequence[RoundResult]) -> None:
    """Record the unwatched kinds that components wrote, so that the leader starts a watch for each."""
    kinds = {
        (component, *kind)
        for round_result in round_results
        for component, result in round_result.outcomes.items()
        for kind in result.unwatched_kinds
    }
    rows = [WrittenKind(component=component, api_version=version, kind=kind) for component, version, kind in kinds]
    WrittenKind.objects.bulk_create(rows, ignore_conflicts=True)


class _Batch:
    def __init__(
        self, round_results: Sequence[RoundResult], components: Collection[str], config: Config, now: datetime
    ) -> None:
        self.records = Namespace.objects.in_bulk({round_result.job.record.uid for round_result in round_results})
        self._statuses = records.load_statuses(self.records.values())
        self._loaded_status_pks = {status.pk for status in self._all_statuses()}
        self._components, self._config, self._now = components, config, now
        self._findings: defaultdict[Namespace, dict[str, Sequence[Finding]]] = defaultdict(dict)
        self._unjudged: set[tuple[str, str]] = set()  # Each a namespace's UID and a component.
        self._ignored: set[tuple[str, findings.FindingKey]] = set()  # Each with its namespace's UID.
        self._history: list[NewEvent] = []
        self._owned = owned.Reports(
            {round_result.job.record.uid for round_result in round_results if _concerns_ownership(round_result)}
        )
        self._removed: list[Namespace] = []
        self._new_details: dict[tuple[str, str], ComponentStatus] = {}

    def apply(self, record: Namespace, round_result: RoundResult) -> None:
        job, statuses = round_result.job, self._statuses[record.uid]
        self._history += events.for_writes(record, round_result.outcomes, self._now)
        results = self._still_claimed(record, round_result)
        for name, result in round_result.outcomes.items():
            if name in statuses and result.inventory is not None:
                _keep_inventory(statuses[name], result.inventory, claimed=name in (results or ()))
            if result.ownership:
                is_current = name in (results or ()) and _is_current(job, record)
                self._owned.add(record, name, result.ownership, is_current=is_current)
        if results is None:
            if record.phase in MANAGED and any(result.made for result in round_result.outcomes.values()):
                queue.request(record, self._now)  # A worker that was frozen may have made what is no longer wanted.
            return
        current = _is_current(job, record)
        for name, result in results.items():
            if name not in statuses:
                continue
            if current:
                self._accept(record, statuses[name], result)
            else:
                queue.accept(statuses[name], None)
            if round_result.late and (not current or queue.is_outdated(record, job.round)):
                queue.mark_behind(record, statuses[name], self._now)
        if current and job.purpose == Purpose.ATTACH:
            if not round_result.late:
                record.served = job.snapshot.served
                record.depends_on = as_bits(dependencies.of_tenant(job.snapshot))
            self._update_phase_after_attach(record, results)
        elif current and job.may_remove:
            self._update_phase_after_detach(record, results)
        queue.reschedule(record, statuses.values(), self._now)

    def save(self) -> None:
        statuses = self._all_statuses()
        if dropped := self._loaded_status_pks - {status.pk for status in statuses}:
            ComponentStatus.objects.filter(pk__in=dropped).delete()
        upsert(statuses, "namespace", "component")
        of_findings = findings.replace(self._findings, self._now, unjudged=self._unjudged, ignored=self._ignored)
        records.save(list(self.records.values()), [*self._history, *of_findings], self._now)
        function_statuses.replace(self._new_details.values(), self._removed)
        self._owned.save(self._config, self._now)
        owned.forget_after_removal(self._removed)

    def _all_statuses(self) -> list[ComponentStatus]:
        return [status for named in self._statuses.values() for status in named.values()]

    def _still_claimed(self, record: Namespace, round_result: RoundResult) -> Mapping[str, AttemptResult] | None:
        """Return the results whose claim still holds, or None if it is lost. A first result also ends its round."""
        statuses, job = self._statuses[record.uid], round_result.job
        if round_result.late:
            claimed = {name for name, status in statuses.items() if status.claim == job.round.token}
            return {name: result for name, result in round_result.outcomes.items() if name in claimed} or None
        if record.claim != job.round.token:
            return None
        if record.phase != Phase.REMOVED:
            self._match_components(record)
        queue.end_round(
            record,
            statuses,
            job.round,
            self._now,
            finished=round_result.outcomes,
            running=round_result.running,
            attaching=job.purpose == Purpose.ATTACH,
        )
        return round_result.outcomes

    def _match_components(self, record: Namespace) -> None:
        """Create a status for each newly configured component, and drop those of components that were taken out."""
        statuses = self._statuses[record.uid]
        for name in self._components:
            if name not in statuses:
                statuses[name] = ComponentStatus(namespace_id=record.uid, component=name)
        for name in [name for name in statuses if name not in self._components]:
            del statuses[name]
            self._owned.drop_component(record, name)
            self._findings[record][name] = []

    def _accept(self, record: Namespace, status: ComponentStatus, result: AttemptResult) -> None:
        status.attempts = status.attempts + 1 if result.retry else 0
        again_at = None
        if result.retry:
            again_at = self._now + queue.backoff(status.attempts, self._config.reconcile_interval)
        elif result.recheck_in is not None:
            again_at = self._now + timedelta(seconds=result.recheck_in)

        if result.api_unavailable:
            # Until the retry the namespace is not up to date, so it must not look checked.
            queue.mark_behind(record, status, again_at or self._now)
            if status.state != State.FAILED:
                status.reason, status.message = result.reason, result.message
            if not status.findings_digest:
                self._set_findings(status, result)
            return
        queue.accept(status, again_at)
        counters.add("component_results", status.component, result.state)
        self._history += events.for_component(status, result, self._now)
        status.state, status.reason, status.message = result.state, result.reason, result.message
        if function_statuses.would_change(status, result.details):
            self._new_details[record.uid, status.component] = status
        status.details, status.unchecked, status.proof = result.details, result.unchecked, result.proof
        status.idle = result.idle
        status.broken, status.ignored = result.broken, [_as_row(each) for each in result.ignored] or None
        self._ignored.update((record.uid, findings.FindingKey.of(each)) for each in result.ignored)
        self._set_findings(status, result)

    def _set_findings(self, status: ComponentStatus, result: AttemptResult) -> None:
        findings_digest = digest(result.findings) if result.findings else ""
        if findings_digest != status.findings_digest:
            status.findings_digest = findings_digest
            status.severity = health_of((finding.severity for finding in result.findings), without_any="")
            self._findings[self.records[status.namespace_id]][status.component] = result.findings
            if not result.judged:
                self._unjudged.add((status.namespace_id, status.component))

    def _update_phase_after_attach(self, record: Namespace, results: Mapping[str, AttemptResult]) -> None:
        statuses = self._statuses[record.uid].values()
        phase_before, health_before = record.phase, record.health
        phase = phases.attached_phase([each.state for each in statuses], was_active=phase_before == Phase.ACTIVE)
        if phase_before in WANTED and phase != phase_before:
            if phase_before == Phase.PENDING and phase == Phase.ACTIVE:
                counters.add_onboarding((self._now - record.phase_since).total_seconds())
            self._history.append(phases.enter(record, phase, self._now, events.phase_message(phase, statuses)))
        if record.phase == Phase.PENDING:
            record.health = Health.UNKNOWN
        else:
            record.health = health_of(status.severity for status in statuses)
        if record.phase == phase_before and record.health != health_before:
            self._history.append(events.for_health_change(record, health_before, results, self._now))

    def _update_phase_after_detach(self, record: Namespace, results: Mapping[str, AttemptResult]) -> None:
        statuses, strategy = self._statuses[record.uid], self._config.removal_strategy
        if strategy == Strategy.TRACK_ONLY or all(status.state == State.REMOVED for status in statuses.values()):
            self._history.append(phases.finish_removal(record, strategy, self._now, self._owned.left_for_pods(record)))
            self._removed.append(record)
            self._findings[record] |= {name: [] for name, status in statuses.items() if status.findings_digest}
            statuses.clear()
            return
        record.health = health_of((status.severity for status in statuses.values()), without_any=Health.UNKNOWN)
        if any(result.state == State.REMOVED for result in results.values()):
            queue.continue_now(record, self._now)


def _as_row(finding: Finding) -> dict[str, str]:
    """An ignored finding never names another tenant, so it needs no redacted message."""
    named = {field: getattr(finding, field) for field in ("severity", "reason", "object", "message")}
    return named | asdict(Fix.of(finding.fix))


def _concerns_ownership(round_result: RoundResult) -> bool:
    return round_result.job.purpose == Purpose.DETACH or any(
        result.ownership for result in round_result.outcomes.values()
    )


def _is_current(job: Job, record: Namespace) -> bool:
    if job.purpose != Purpose.of(record):
        return False
    # A new generation during removal means that an object appeared which this round missed.
    return job.purpose == Purpose.ATTACH or job.round.generation == record.generation


def _keep_inventory(status: ComponentStatus, inventory: Inventory, *, claimed: bool) -> None:
    """Store the inventory. An attempt that lost its claim only adds missing items, since it may have created them."""
    if not claimed:
        newer = Inventory(status.inventory)
        newer.add_missing(inventory)
        inventory = newer
    status.inventory = inventory.stored()
