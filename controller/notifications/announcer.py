"""Decides what to tell people, on the leader's thread.

It goes by state and not by events: a problem that has lasted and is not in the table `Announced` gets a message, and
so does a row of that table whose problem has been gone for as long. The row, the message and its line of history
share one transaction. So a crash or a new leader neither loses nor repeats one, and a restart is silent.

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
from controller.notifications import problems, waves
from controller.notifications.messages import Message, Wording
from controller.notifications.problems import STALE, Cause, Problem, Sort

LOOK_ANYWAY, LOOK_IN_AN_OUTAGE = timedelta(seconds=30), timedelta(seconds=2)
RESTS_FOR = 5  # Times as long as a look took, since it reads every finding.

Starts = dict[Problem, datetime]


@dataclass
class _News:
    """What one look has to store."""

    begun: list[Starts] = field(default_factory=list)  # One for each message.
    over: list[list[Announced]] = field(default_factory=list)
    from_before: Starts | None = None  # For the summary, once it is due. It may be empty.
    gone: list[int] = field(default_factory=list)  # The keys of announced problems that have just ended.
    back: list[int] = field(default_factory=list)
    open: Counter[str] = field(default_factory=Counter)  # How many announced ones go on, by cause.

    def __bool__(self) -> bool:
        return bool(self.begun or self.over or self.gone or self.back) or self.from_before is not None


class Announcer:
    def __init__(self, config: Config, transaction: Transaction) -> None:
        self._config, self._transaction = config, transaction
        self._wait = timedelta(seconds=config.notify_after)
        self._severities = ("error",) if config.notify_severity == "error" else ("error", "warning")
        self._catching_up = CatchingUp()
        self._after_the_outage = CatchingUp()
        self._hidden: set[str] = set()
        self._first_judged_at: datetime | None = None
        self._first_seen: Starts = {}  # Of problems that have no start of their own.
        self._looked_at: object = None  # All that the last look depended on.
        self._look_at: datetime | None = None
        self._rest_until = 0.0

    def step(self, now: datetime, *, stale: str) -> None:
        """`stale` is why, or "" while nsdash is fresh."""
        judged = self._catching_up.is_over(now, fresh=not stale)
        if time.monotonic() < self._rest_until:
            return
        if judged and not self._first_judged_at:
            # The last round may have stored its findings since `now` was taken.
            self._first_judged_at = max(now, StoredFinding.objects.aggregate(last=Max("since"))["last"] or now)
        # Whatever begins or ends writes history, so an idle fleet costs one small query.
        seen = (Event.objects.order_by("-pk").values_list("pk").first(), bool(stale), judged)
        if seen == self._looked_at and self._look_at and now < self._look_at:
            return
        started, self._looked_at = time.thread_time(), seen
        if self._look(now, stale, judged):
            with self._transaction():  # Again, under the lock: a round may have stored its findings since.
                self._store(self._look(now, stale, judged), stale, now)
        self._rest_until = time.monotonic() + RESTS_FOR * (time.thread_time() - started)

    def _look(self, now: datetime, stale: str, judged: bool) -> _News:
        self._look_at = now + LOOK_ANYWAY
        cluster, news = Cluster.load(), _News()
        plane = ControlPlane.from_stored(cluster.control_plane)
        present = self._present(now, plane, stale, judged)
        rows = Announced.objects.all() if judged else Announced.objects.filter(cause=str(STALE.cause))
        announced = {Problem(Cause.parse(row.cause), row.namespace_id): row for row in rows}

        new = {problem: since for problem, since in present.items() if problem not in announced}
        if judged and not cluster.briefed_at:
            new = self._without_those_from_before(new, news, now)
        for starts in _by_cause(new):
            if ripe := self._ripe(starts, now):
                news.begun.append({problem: starts[problem] for problem in ripe})

        ends: Starts = {}
        hidden = self._hidden_reasons(plane, now)
        for problem, row in announced.items():
            if problem in present or (problem.cause.sort == Sort.FINDING and problem.cause.name in hidden):
                news.open[row.cause] += 1
                news.back += [row.pk] if row.ended_at else []
            else:
                news.gone += [] if row.ended_at else [row.pk]
                ends[problem] = row.ended_at or now
        for starts in _by_cause(ends):
            if ripe := self._ripe(starts, now):
                news.over.append([announced[problem] for problem in ripe])
        return news

    def _present(self, now: datetime, plane: ControlPlane, stale: str, judged: bool) -> Starts:
        undated = [*problems.of_holds(), *([STALE] if stale else [])]
        self._first_seen = {problem: self._first_seen.get(problem, now) for problem in undated}
        if not judged:
            return {STALE: self._first_seen[STALE]} if stale else {}
        return problems.of_findings(self._severities) | problems.of_outages(plane) | self._first_seen

    def _hidden_reasons(self, plane: ControlPlane, now: datetime) -> set[str]:
        """Those that an outage hides, until the tenants have been judged again after it."""
        hidden = plane.hidden_reasons(now.timestamp())
        self._hidden |= hidden
        if self._hidden and self._after_the_outage.is_over(now, fresh=not hidden):
            self._hidden = set()
        if self._hidden:
            self._look_at = min(filter(None, (self._look_at, now + LOOK_IN_AN_OUTAGE)))
        return self._hidden

    def _without_those_from_before(self, new: Starts, news: _News, now: datetime) -> Starts:
        """The first start finds every old problem at once. Those that last become one summary."""
        began = self._first_judged_at or now
        if self._ripe({STALE: began}, now):
            news.from_before = {problem: since for problem, since in new.items() if since <= began}
        return {problem: since for problem, since in new.items() if since > began}

    def _ripe(self, starts: Starts, now: datetime) -> list[Problem]:
        ripe, next_at = waves.ripe(starts, now, self._wait)
        self._look_at = min(filter(None, (self._look_at, next_at)))
        return ripe

    def _store(self, news: _News, stale: str, now: datetime) -> None:
        wording = Wording(self._config, stale)
        messages = [wording.begun(next(iter(starts)).cause, _by_uid(starts)) for starts in news.begun]
        if news.from_before:
            causes = {next(iter(starts)).cause: _by_uid(starts) for starts in _by_cause(news.from_before)}
            messages.insert(0, wording.summary(causes))
        if news.from_before is not None:
            Cluster.objects.update(briefed_at=now)
        for rows in news.over:
            cause, ended_at = rows[0].cause, max(row.ended_at or now for row in rows)
            starts = {row.namespace_id: row.since for row in rows}
            messages.append(wording.over(Cause.parse(cause), starts, ended_at, others=news.open[cause]))

        for ended, keys in ((now, news.gone), (None, news.back)):
            for chunk in chunks(keys):
                Announced.objects.filter(pk__in=chunk).update(ended_at=ended)
        for chunk in chunks(row.pk for rows in news.over for row in rows):
            Announced.objects.filter(pk__in=chunk).delete()
        begun = [pair for starts in (*news.begun, news.from_before or {}) for pair in starts.items()]
        Announced.objects.bulk_create(
            [Announced(cause=str(each.cause), namespace_id=each.uid, since=since) for each, since in begun]
        )
        _post(messages, now)


def forget_unwanted(config: Config) -> None:
    """For the start of a term. What is no longer to be announced must not seem to have recovered."""
    if not config.notify_urls:
        Announced.objects.all().delete()
        Cluster.objects.update(briefed_at=None)
    elif config.notify_severity == "error":
        Announced.objects.filter(cause__startswith=str(Cause(Sort.FINDING, "warning", ""))).delete()


def _post(messages: Collection[Message], now: datetime) -> None:
    if messages:
        Notification.objects.bulk_create([Notification(at=now, **asdict(message)) for message in messages])
        history.record(
            NewEvent(None, now, EventReason.ANNOUNCED, f"{each.title}.", {"tone": each.tone}) for each in messages
        )
        signals.wake_couriers()


def _by_cause(starts: Mapping[Problem, datetime]) -> list[Starts]:
    groups: defaultdict[Cause, Starts] = defaultdict(dict)
    for problem, start in starts.items():
        groups[problem.cause][problem] = start
    return [groups[cause] for cause in sorted(groups)]


def _by_uid(starts: Starts) -> dict[str | None, datetime]:
    return {problem.uid: start for problem, start in starts.items()}
