"""Decides which notifications to send. It runs on the leader's thread.

It compares state, and does not follow events. A problem that has lasted and is not in the table `Announced` gets a
message, and so does a row of that table whose problem has been gone for as long.

The row, the message and its line of history share one transaction. So a crash or a new leader neither loses nor
repeats a message, and a restart sends nothing.

While nsdash is stale, and until it has judged the fleet again, its findings may be out of date. Then the only thing
that can be announced is that it is stale.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field
from datetime import datetime, timedelta

from django.db.models import Max

from controller.config import Config
from controller.database import signals
from controller.database.db import Transaction, chunks
from controller.fission.control_plane import ControlPlane
from controller.lifecycle.catching_up import CatchingUp
from controller.models import Announced, Cluster, Event, Notification, StoredFinding, history
from controller.models.history import EventReason, NewEvent
from controller.notifications import grouping, problems
from controller.notifications.messages import Message, Wording
from controller.notifications.problems import STALE, Cause, CauseType, Problem

COMPARE_INTERVAL, COMPARE_INTERVAL_IN_OUTAGE = timedelta(seconds=30), timedelta(seconds=2)
PAUSE_FACTOR = 5  # A comparison reads every finding, so pause for this many times the CPU time that it took.

Starts = dict[Problem, datetime]


@dataclass
class _Changes:
    """The differences that one comparison found between the present problems and the announced ones."""

    begun: list[Starts] = field(default_factory=list)  # One for each message.
    over: list[list[Announced]] = field(default_factory=list)
    preexisting: Starts | None = None  # For the summary, once it is due. It may be empty.
    gone: list[int] = field(default_factory=list)  # The keys of announced problems that have just ended.
    back: list[int] = field(default_factory=list)  # The keys of those that had ended and have returned.
    open: Counter[str] = field(default_factory=Counter)  # How many announced ones go on, by cause.

    def __bool__(self) -> bool:
        return bool(self.begun or self.over or self.gone or self.back) or self.preexisting is not None


class Announcer:
    def __init__(self, config: Config, transaction: Transaction) -> None:
        self._config, self._transaction = config, transaction
        self._wait = timedelta(seconds=config.notify_after)
        self._severities = ("error",) if config.notify_severity == "error" else ("error", "warning")
        self._catching_up = CatchingUp()
        self._after_the_outage = CatchingUp()
        self._hidden: set[str] = set()
        self._first_judged_at: datetime | None = None
        self._first_seen: Starts = {}  # When each problem with no stored start time was first seen.
        self._compared_inputs: object = None  # All that the last comparison depended on.
        self._compare_at: datetime | None = None
        self._paused_until = 0.0

    def step(self, now: datetime, *, stale: str) -> None:
        """`stale` says why nsdash is stale, and is "" while it is not."""
        judged = self._catching_up.is_over(now, fresh=not stale)
        if time.monotonic() < self._paused_until:
            return
        if judged and not self._first_judged_at:
            # The last round may have stored its findings since `now` was taken.
            self._first_judged_at = max(now, StoredFinding.objects.aggregate(last=Max("since"))["last"] or now)
        # Whatever begins or ends writes history, so an idle fleet costs one small query.
        seen = (Event.objects.order_by("-pk").values_list("pk").first(), bool(stale), judged)
        if seen == self._compared_inputs and self._compare_at and now < self._compare_at:
            return
        started, self._compared_inputs = time.thread_time(), seen
        if self._compare(now, stale, judged):
            with self._transaction():  # Again, under the lock: a round may have stored its findings since.
                self._store(self._compare(now, stale, judged), stale, now)
        self._paused_until = time.monotonic() + PAUSE_FACTOR * (time.thread_time() - started)

    def _compare(self, now: datetime, stale: str, judged: bool) -> _Changes:
        self._compare_at = now + COMPARE_INTERVAL
        cluster, changes = Cluster.load(), _Changes()
        plane = ControlPlane.from_stored(cluster.control_plane)
        present = self._present(now, plane, stale, judged)
        rows = Announced.objects.all() if judged else Announced.objects.filter(cause=str(STALE.cause))
        announced = {Problem(Cause.parse(row.cause), row.namespace_id): row for row in rows}

        new = {problem: since for problem, since in present.items() if problem not in announced}
        if judged and not cluster.briefed_at:
            new = self._without_preexisting(new, changes, now)
        for starts in _by_cause(new):
            if due := self._due(starts, now):
                changes.begun.append({problem: starts[problem] for problem in due})

        ends: Starts = {}
        hidden = self._hidden_reasons(plane, now)
        for problem, row in announced.items():
            if problem in present or (problem.cause.type == CauseType.FINDING and problem.cause.name in hidden):
                changes.open[row.cause] += 1
                changes.back += [row.pk] if row.ended_at else []
            else:
                changes.gone += [] if row.ended_at else [row.pk]
                ends[problem] = row.ended_at or now
        for starts in _by_cause(ends):
            if due := self._due(starts, now):
                changes.over.append([announced[problem] for problem in due])
        return changes

    def _present(self, now: datetime, plane: ControlPlane, stale: str, judged: bool) -> Starts:
        undated = [*problems.of_holds(), *([STALE] if stale else [])]
        self._first_seen = {problem: self._first_seen.get(problem, now) for problem in undated}
        if not judged:
            return {STALE: self._first_seen[STALE]} if stale else {}
        return problems.of_findings(self._severities) | problems.of_outages(plane) | self._first_seen

    def _hidden_reasons(self, plane: ControlPlane, now: datetime) -> set[str]:
        """The reasons that an outage hides, until the tenants have been judged again after it."""
        hidden = plane.hidden_reasons(now.timestamp())
        self._hidden |= hidden
        if self._hidden and self._after_the_outage.is_over(now, fresh=not hidden):
            self._hidden = set()
        if self._hidden:
            self._compare_at = min(filter(None, (self._compare_at, now + COMPARE_INTERVAL_IN_OUTAGE)))
        return self._hidden

    def _without_preexisting(self, new: Starts, changes: _Changes, now: datetime) -> Starts:
        """The first start finds every old problem at once. Those that last become one summary."""
        began = self._first_judged_at or now
        if self._due({STALE: began}, now):  # Only the time matters here. STALE stands for any problem.
            changes.preexisting = {problem: since for problem, since in new.items() if since <= began}
        return {problem: since for problem, since in new.items() if since > began}

    def _due(self, starts: Starts, now: datetime) -> list[Problem]:
        due, next_at = grouping.due(starts, now, self._wait)
        self._compare_at = min(filter(None, (self._compare_at, next_at)))
        return due

    def _store(self, changes: _Changes, stale: str, now: datetime) -> None:
        wording = Wording(self._config, stale)
        messages = [wording.begun(next(iter(starts)).cause, _by_uid(starts)) for starts in changes.begun]
        if changes.preexisting:
            causes = {next(iter(starts)).cause: _by_uid(starts) for starts in _by_cause(changes.preexisting)}
            messages.insert(0, wording.summary(causes))
        if changes.preexisting is not None:
            Cluster.objects.update(briefed_at=now)
        for rows in changes.over:
            cause, ended_at = rows[0].cause, max(row.ended_at or now for row in rows)
            starts = {row.namespace_id: row.since for row in rows}
            messages.append(wording.over(Cause.parse(cause), starts, ended_at, others=changes.open[cause]))

        for ended, keys in ((now, changes.gone), (None, changes.back)):
            for chunk in chunks(keys):
                Announced.objects.filter(pk__in=chunk).update(ended_at=ended)
        for chunk in chunks(row.pk for rows in changes.over for row in rows):
            Announced.objects.filter(pk__in=chunk).delete()
        begun = [pair for starts in (*changes.begun, changes.preexisting or {}) for pair in starts.items()]
        Announced.objects.bulk_create(
            [Announced(cause=str(each.cause), namespace_id=each.uid, since=since) for each, since in begun]
        )
        _post(messages, now)


def forget_unwanted(config: Config) -> None:
    """Call it when a leader starts. A problem that the settings now leave out must not be announced as over."""
    if not config.notify_urls:
        Announced.objects.all().delete()
        Cluster.objects.update(briefed_at=None)
    elif config.notify_severity == "error":
        Announced.objects.filter(cause__startswith=str(Cause(CauseType.FINDING, "warning", ""))).delete()


def _post(messages: Collection[Message], now: datetime) -> None:
    if messages:
        Notification.objects.bulk_create([Notification(at=now, **asdict(message)) for message in messages])
        history.record(
            NewEvent(None, now, EventReason.ANNOUNCED, f"{each.title}.", {"tone": each.tone}) for each in messages
        )
        signals.wake_senders()


def _by_cause(starts: Mapping[Problem, datetime]) -> list[Starts]:
    groups: defaultdict[Cause, Starts] = defaultdict(dict)
    for problem, start in starts.items():
        groups[problem.cause][problem] = start
    return [groups[cause] for cause in sorted(groups)]


def _by_uid(starts: Starts) -> dict[str | None, datetime]:
    return {problem.uid: start for problem, start in starts.items()}
