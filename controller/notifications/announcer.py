"""Decides which notifications to send. It runs on the leader's thread.

It compares state, and does not follow events. A problem that has lasted and is not in the table `Announced` gets a
message, and so does a row of that table whose problem has been gone for as long. Each audience has rows of its own.

The row, the message and its line of history share one transaction. So a crash or a new leader neither loses nor
repeats a message, and a restart sends nothing.

While nsdash is stale, and until it has judged the fleet again, its findings may be out of date. Then the only thing
that can be announced is that it is stale.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from uuid import uuid4

from django.db.models import Max, Min

from controller.config import Config
from controller.database.db import Transaction, chunks
from controller.fission.control_plane import ControlPlane
from controller.lifecycle import holds, silences
from controller.lifecycle.catching_up import CatchingUp
from controller.models import Announced, Cluster, Event, Namespace, StoredFinding, TakenRoute
from controller.notifications import grouping, problems, receivers, taken_routes
from controller.notifications.changes import Changes, Circumstances, compare
from controller.notifications.flapping import Flapping
from controller.notifications.messages import Message, Wording
from controller.notifications.problems import STALE, Cause, CauseType, Problem, Starts, by_cause
from controller.notifications.taken_routes import Takeover

COMPARE_INTERVAL, COMPARE_INTERVAL_IN_OUTAGE = timedelta(seconds=30), timedelta(seconds=2)
PAUSE_FACTOR = 5  # A comparison reads every finding, so pause for this many times the CPU time that it took.


@dataclass(frozen=True)
class _News:
    """All that one comparison found."""

    changes: list[Changes]
    takeovers: list[Takeover]
    taken_route_keys: list[int]


class Announcer:
    def __init__(self, config: Config, audiences: Collection[str], transaction: Transaction) -> None:
        self._config, self._audiences, self._transaction = config, sorted(audiences), transaction
        self._wait = timedelta(seconds=config.notify_after)
        self._severities = ("error",) if config.notify_severity == "error" else ("error", "warning")
        self._catching_up = CatchingUp()
        self._after_the_outage = CatchingUp()
        self._flapping = Flapping[Problem](self._wait)
        self._flapping_staleness = Flapping[Problem](self._wait)  # The other counts stand still while nsdash is stale.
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
        if (news := self._compare(now, stale, judged)).changes or news.taken_route_keys:
            with self._transaction():  # Again, under the lock: a round may have stored its findings since.
                self._store(self._compare(now, stale, judged), stale, now)
        self._paused_until = time.monotonic() + PAUSE_FACTOR * (time.thread_time() - started)

    def _compare(self, now: datetime, stale: str, judged: bool) -> _News:
        self._compare_at = now + COMPARE_INTERVAL
        cluster = Cluster.load()
        plane = ControlPlane.from_stored(cluster.control_plane)
        present = problems.by_audience(self._present(now, plane, stale, judged), self._audiences)
        announced: defaultdict[str, dict[Problem, Announced]] = defaultdict(dict)
        for row in Announced.objects.all() if judged else Announced.objects.filter(cause=str(STALE.cause)):
            announced[row.audience][Problem(Cause.parse(row.cause), row.namespace_id, row.object)] = row
        given = Circumstances(
            now,
            due=lambda starts: self._due(starts, now),
            silenced=silences.Silenced.at(now),
            leaving=set(Namespace.objects.filter(holds.LEAVING_ON_PURPOSE).values_list("uid", flat=True)),
            hidden=self._hidden_reasons(plane, now),
        )
        # A silence of everything covers the summary too, which then has what is still wrong at its end.
        may_brief = judged and not given.silenced.covers(None, "")
        unbriefed = set(self._audiences) - set(cluster.briefed) if may_brief else set()
        changes = (
            compare(each, present[each], announced[each], given, self._first_judged_at if each in unbriefed else None)
            for each in self._audiences
        )
        takeovers, keys = taken_routes.due(now - self._wait, given.silenced) if judged else ([], [])
        if waiting := TakenRoute.objects.filter(at__gt=now - self._wait).aggregate(first=Min("at"))["first"]:
            self._compare_by(waiting + self._wait)
        return _News([each for each in changes if each], takeovers, keys)

    def _present(self, now: datetime, plane: ControlPlane, stale: str, judged: bool) -> Starts:
        undated = [*problems.of_holds(), *([STALE] if stale else [])]
        self._first_seen = {problem: self._first_seen.get(problem, now) for problem in undated}
        staleness = self._flapping_staleness.starts({STALE: self._first_seen[STALE]} if stale else {}, now)
        if not judged:
            return staleness
        present = problems.of_findings(self._severities) | problems.of_outages(plane) | self._first_seen
        return self._flapping.starts(present, now)

    def _hidden_reasons(self, plane: ControlPlane, now: datetime) -> set[str]:
        """The reasons that an outage hides, until the tenants have been judged again after it."""
        hidden = plane.hidden_reasons(now.timestamp())
        self._hidden |= hidden
        if self._hidden and self._after_the_outage.is_over(now, fresh=not hidden):
            self._hidden = set()
        if self._hidden:
            self._compare_by(now + COMPARE_INTERVAL_IN_OUTAGE)
        return self._hidden

    def _due(self, starts: Starts, now: datetime) -> list[Problem]:
        due, next_at = grouping.due(starts, now, self._wait)
        self._compare_by(next_at)
        return due

    def _compare_by(self, moment: datetime | None) -> None:
        self._compare_at = min(filter(None, (self._compare_at, moment)))

    def _store(self, news: _News, stale: str, now: datetime) -> None:
        wording = Wording(self._config, stale)
        messages = [
            replace(message, incidents=[uuid4().hex])
            for takeover in news.takeovers
            for message in wording.taken(takeover, self._audiences)
            if message.tone in self._severities
        ]
        for changes in news.changes:
            Announced.objects.bulk_update(changes.updated, ["ended_at", "silenced"], batch_size=500)
            messages += [*_open(changes, wording), *_close(changes, wording)]
        if briefed := {changes.audience for changes in news.changes if changes.preexisting is not None}:
            Cluster.objects.update(briefed=sorted({*Cluster.load().briefed, *briefed}))
        TakenRoute.objects.filter(pk__in=news.taken_route_keys).delete()
        receivers.post(messages, now)


def _open(changes: Changes, wording: Wording) -> Iterator[Message]:
    """Store what is about to be announced, and yield its messages. Each is an incident of its own."""
    audience = changes.audience
    new = [(starts, wording.begun(audience, starts)) for starts in changes.begun]
    if changes.preexisting:
        new.insert(0, (changes.preexisting, wording.summary(audience, by_cause(changes.preexisting))))
    for starts, message in new:
        incident = uuid4().hex
        shared = {"audience": audience, "incident": incident}
        rows = (
            Announced(cause=str(each.cause), namespace_id=each.uid, object=each.object, since=since, **shared)
            for each, since in starts.items()
        )
        Announced.objects.bulk_create(rows, batch_size=500)
        yield replace(message, incidents=[incident])
    for starts in changes.outlasted_silence:
        incident = changes.announced[next(iter(starts))].incident
        yield replace(wording.begun(audience, starts, after_silence=True), incidents=[incident] if incident else [])


def _close(changes: Changes, wording: Wording) -> Iterator[Message]:
    """Forget what is over, and yield its messages. An incident closes with the last of its problems."""
    if not changes.over:
        return
    left = Counter(row.incident for row in changes.announced.values())
    going_on = [problem for problem, row in changes.announced.items() if not row.ended_at]
    for ends in changes.over:
        rows = {problem: changes.announced[problem] for problem in ends}
        left.subtract(row.incident for row in rows.values())
        closed = sorted({row.incident for row in rows.values() if row.incident and not left[row.incident]})
        for chunk in chunks(row.pk for row in rows.values()):
            Announced.objects.filter(pk__in=chunk).delete()
        starts = {problem: row.since for problem, row in rows.items()}
        yield replace(wording.over(changes.audience, starts, max(ends.values()), going_on), incidents=closed)


def forget_unwanted(config: Config, audiences: Collection[str]) -> None:
    """Call it when a leader starts. A problem that the settings now leave out must not be announced as over."""
    Announced.objects.exclude(audience__in=audiences).delete()
    if config.notify_severity == "error":
        Announced.objects.filter(cause__startswith=str(Cause(CauseType.FINDING, "warning", ""))).delete()
    briefed = [each for each in Cluster.load().briefed if each in audiences]
    Cluster.objects.update(briefed=briefed)
    if not briefed:  # These are from before notifications began.
        TakenRoute.objects.all().delete()
