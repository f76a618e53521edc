"""Adds one reading to each function's row, and has a tenant judged again when one of its symptoms changes.

Only the leader's traffic thread writes these rows, so it reads and works on them outside the transaction.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

import msgspec
from django.db.models import Exists, OuterRef, Q
from msgspec.structs import replace

from controller.components.executor import EXECUTORS
from controller.config import Config
from controller.database.db import Transaction, chunks, upsert
from controller.findings import Reason
from controller.fission.judges import traffic as judge
from controller.fission.judges.function_verdicts import Workloads
from controller.fission.judges.versions import judge_with_versions
from controller.fission.objects import Executor, Function
from controller.fission.services import ServiceName
from controller.fission.traffic.counters import Growth
from controller.fission.traffic.counts import Counts, total
from controller.fission.traffic.executor_log import LoggedError, limit_key, quotable
from controller.fission.traffic.window import Symptom, Window, diagnose
from controller.fission.view import TenantView
from controller.lifecycle import queue, records
from controller.lifecycle.snapshots import load_snapshots
from controller.models import (
    Cluster,
    ClusterObject,
    ComponentStatus,
    FunctionTraffic,
    Namespace,
    State,
    StoredFinding,
    TenantSeries,
    TenantTraffic,
)
from controller.models.states import MANAGED
from controller.traffic import totals
from controller.traffic.workload_errors import ReadErrors

TENANTS_AT_ONCE = 200


class TrafficStore:
    def __init__(self, config: Config, transaction: Transaction, read_errors: ReadErrors) -> None:
        self._config, self._transaction, self._read_errors = config, transaction, read_errors
        self._read_at: datetime | None = None  # The last complete reading.

    def add(self, growth: Growth, now: datetime, *, is_complete: bool) -> None:
        """If the reading is not complete, a function with no growth may not be quiet, so its window does not age."""
        by_tenant: defaultdict[str, dict[str, Counts | None]] = defaultdict(dict)
        if is_complete:
            for tenant, name in FunctionTraffic.objects.filter(unsettled=True).values_list("namespace__name", "name"):
                by_tenant[tenant][name] = None
        for (tenant, name), counts in growth.items():
            by_tenant[tenant][name] = counts
        of_all = Counts()
        for names in chunks(by_tenant, TENANTS_AT_ONCE):
            tenants = list(Namespace.objects.filter(name__in=names, phase__in=MANAGED))
            of_all.add(self._add_to_tenants(tenants, by_tenant, now))
        self._add_to_fleet(of_all, now, is_complete=is_complete)

    def prune(self, now: datetime) -> None:
        """Delete the rows of functions and tenants that are gone, and the days that the history no longer has."""
        its_function = ClusterObject.objects.filter(
            namespace=OuterRef("namespace__name"), kind=Function.kind.name, name=OuterRef("name")
        )
        gone = FunctionTraffic.objects.filter(~Exists(its_function) | ~Q(namespace__phase__in=MANAGED))
        with self._transaction():
            gone.delete()
            if retention := self._config.history_retention:
                TenantTraffic.objects.filter(day__lt=totals.day_of(now - timedelta(seconds=retention))).delete()

    def _add_to_fleet(self, counts: Counts, now: datetime, *, is_complete: bool) -> None:
        """A reading covers the time since the last one, unless that is so long ago that its counts were left out."""
        longest_gap = timedelta(seconds=self._config.traffic_window + self._config.traffic_interval)
        read_since = self._read_at if self._read_at and now - self._read_at <= longest_gap else now
        fleet = totals.with_reading(counts, read_since if is_complete else None, now)
        functions, tenants = totals.recounted(FunctionTraffic, now), totals.recounted(TenantSeries, now)
        if fleet or functions or tenants:
            with self._transaction():
                upsert([fleet] if fleet else [], "id")
                upsert(functions, "namespace", "name")
                upsert(tenants, "namespace")
        if is_complete:
            self._read_at = now

    def _add_to_tenants(
        self, tenants: Sequence[Namespace], growth: Mapping[str, Mapping[str, Counts | None]], now: datetime
    ) -> Counts:
        """Returns the sum of what was added."""
        stored = FunctionTraffic.objects.filter(namespace__in=tenants)
        rows = {(row.namespace_id, row.name): row for row in stored}
        functions = ClusterObject.objects.filter(namespace__in=[each.name for each in tenants], kind=Function.kind.name)
        existing = set(functions.values_list("namespace", "name"))
        updates = [
            _Update(record, rows.get((record.uid, name)) or FunctionTraffic(namespace=record, name=name), counts)
            for record in tenants
            for name, counts in growth[record.name].items()
            if (record.name, name) in existing
        ]
        for update in updates:
            update.age(now.timestamp() - self._config.traffic_window)
        self._judge([each for each in updates if each.needs_judging], now)
        for update in updates:
            update.finish(now)
        changed = [each.row for each in updates if each.has_changed]
        to_judge = {each.record.uid for each in updates if each.symptom != each.previous_symptom}
        # A success can overrule the finding that a restarted runtime has lost its function.
        succeeded = {each.record.uid for each in updates if each.counts and each.counts.succeeded}
        restarted = StoredFinding.objects.filter(namespace__in=succeeded, reason=Reason.RUNTIME_RESTARTED)
        to_judge.update(restarted.values_list("namespace", flat=True))
        if not changed:
            return Counts()
        by_uid: defaultdict[str, Counts] = defaultdict(Counts)
        for update in updates:
            if update.counts:
                by_uid[update.record.uid].add(update.counts)
        with self._transaction():
            upsert(changed, "namespace", "name")
            totals.add_to_tenants(by_uid, now)
            if to_judge:
                concerned = Namespace.objects.filter(uid__in=to_judge, phase__in=MANAGED)
                records.request_components(concerned, EXECUTORS, now, queue.priority_for(to_judge))
        return total(by_uid.values())

    def _judge(self, updates: Sequence["_Update"], now: datetime) -> None:
        if not updates:
            return
        tenants = list({each.record.uid: each.record for each in updates}.values())
        views = {view.name: view for view in load_snapshots(tenants, Cluster.load(), self._config, now)}
        workloads = {name: Workloads(view) for name, view in views.items()}
        without_access = ComponentStatus.objects.filter(
            namespace__in=tenants, state=State.FAILED, component__in=("accounts", *EXECUTORS)
        )
        failing = set(without_access.values_list("namespace", flat=True))
        for update in updates:
            view = views[update.record.name]
            if function := view.get(Function, update.row.name):
                verdict = judge_with_versions(view, function, workloads[view.name])
                by_objects = view.uid in failing or judge.objects_explain_failures(view, function, verdict)
                update.judge(view, function, by_objects=by_objects)
                update.look_for_the_cause(judge.main_spec(view, function), self._read_errors, self._config)


class _Update:
    """What one reading does to one function's row. `counts` is None if the function was quiet."""

    def __init__(self, record: Namespace, row: FunctionTraffic, counts: Counts | None) -> None:
        self.record, self.row, self.counts = record, row, counts
        self.symptom = self.previous_symptom = row.get_symptom()
        self._window = row.get_window()
        self._to_add = counts
        self.has_changed = False

    def age(self, before: float) -> None:
        self._window.expire(before)

    @property
    def needs_judging(self) -> bool:
        is_eventful = self.counts is not None and self.counts.is_eventful
        return is_eventful or self._window.needs_judging or self._window.explained or self.symptom is not None

    def judge(self, view: TenantView, function: Function, *, by_objects: bool) -> None:
        """Failures that something else explains stay out of the window, or they would alarm once that cause is gone.

        The cause may have ended between two readings, so the reading after an explained one is left out too.
        """
        window, counts, self._to_add = self._window, self._to_add, None
        revision = judge.revision_of(view, function)
        is_explained = by_objects or _fission_is_unsettled(view)
        # Part of this reading may be from before the change, or from before the explanation ended.
        is_in_doubt = is_explained or window.explained or (revision != window.revision and window.has_failures)
        if by_objects or (window.revision and revision != window.revision):
            window, self.symptom = Window(), None
        window.revision, window.explained = revision, is_explained
        if counts and not (is_in_doubt and counts.unanswered):
            window.add(view.now, counts)
        symptom = diagnose(window, judge.main_spec(view, function), self.symptom, view.config)
        if symptom and self.symptom and symptom.reason == self.symptom.reason:
            symptom = replace(symptom, executor_error=self.symptom.executor_error, is_at_limit=self.symptom.is_at_limit)
        self._window, self.symptom = window, symptom

    def look_for_the_cause(self, function: Function, read_errors: ReadErrors, config: Config) -> None:
        """The executor may log an error minutes after its request, so this goes on while the window has failures.

        Other tenants' lines soon push a line out of the part of the log that is read, so the window remembers it. Its
        age is counted up to the last failure, or the cause would fade from an error whose callers have gone away.
        """
        symptom, window = self.symptom, self._window
        if symptom is None or symptom.executor_error or not window.has_failures:
            return
        if symptom.reason == Reason.REQUESTS_REFUSED or function.executor != Executor.POOLMGR:
            return
        since = window.last_failure - config.traffic_window
        if logged := read_errors().get((function.namespace, f"Function/{function.name}")):
            window.logged_error = LoggedError(quotable(logged.text), logged.at)
        error = window.logged_error
        # The executor counts a cold start as failed only when it gives up, which may be long after its caller did.
        has_no_pod = symptom.reason == Reason.COLD_START_FAILING or symptom.is_total
        if has_no_pod and error and error.at > max(since, window.last_cold_start):
            self.symptom = replace(symptom, reason=Reason.COLD_START_FAILING, executor_error=error.text)
        elif symptom.reason == Reason.REQUESTS_FAILING and symptom.status == 500 and not window.has_refusals:
            if logged := read_errors().get(limit_key(function.uid)):
                window.limit_logged_at = logged.at
            self.symptom = replace(symptom, is_at_limit=window.limit_logged_at > since)

    def finish(self, now: datetime) -> None:
        row, before = self.row, (self.row.window, self.row.symptom, self.row.unsettled)
        if self._to_add:
            self._window.add(now.timestamp(), self._to_add)
        if self.counts:
            row.add(self.counts, now)
            if self.counts.succeeded:
                row.last_success_at = now
        row.unsettled = self._window.has_failures or self._window.explained
        row.symptom = _json(self.symptom) if self.symptom else ""
        row.window = _json(self._window)
        self.has_changed = self.counts is not None or before != (row.window, row.symptom, row.unsettled)


def _fission_is_unsettled(view: TenantView) -> bool:
    """True while the router or the executor is down, is restarting, or has only just come back."""
    settled_at = max(view.control_plane.settled_at(each) for each in (ServiceName.ROUTER, ServiceName.EXECUTOR))
    return judge.outage_explains_failures(view) or view.now < settled_at


def _json(value: Window | Symptom) -> str:
    return msgspec.json.encode(value).decode()
