"""The route table of one moment, in memory, for callers that look once. The leader keeps its own up to date."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from time import thread_time

from controller.findings import Reason
from controller.fission.routes.entries import RouteEntry, Trigger
from controller.fission.routes.index import CONFLICT, OVERLAPPED, Loss, RouteIndex
from controller.fission.routes.limits import MOST_ROUTES
from controller.fission.routes.parsing import ParsedRoute, PathInfo
from controller.fission.routes.patterns import Overlap, patterns_of
from controller.fission.routes.rows import RouteRow, Routes

_STEM = 100


class TooMuchWork(Exception):
    """The routes overlap in so many ways that comparing them took longer than the caller allowed."""


class Table:
    """Add every route first, and then ask."""

    def __init__(self, seconds: float = math.inf) -> None:
        self._deadline = thread_time() + seconds
        self._index = RouteIndex()
        self._readings: defaultdict[str, list[ParsedRoute]] = defaultdict(list)
        self._placed: dict[Trigger, tuple[ParsedRoute, list[RouteEntry]]] = {}

    def add(self, readings: Iterable[ParsedRoute]) -> None:
        for reading in readings:
            self._check_time()
            self._readings[reading.trigger.namespace].append(reading)
            if reading.live and reading.checked:
                entries = reading.trigger.entries()
                self._placed[reading.trigger] = reading, entries
                for entry in entries:
                    self._index.place(entry)

    def row(self, reading: ParsedRoute) -> RouteRow:
        entries = self._entries(reading)
        for entry in entries:
            self._check_time()
            self._index.judge(entry)
        return row_of(reading, entries, self._index.losses)

    def routes_of(self, namespace: str) -> Routes:
        rows = sorted(map(self.row, self._readings.get(namespace, ())), key=lambda row: row.trigger)
        return Routes(
            stored=len(rows),
            live=sum(row.live for row in rows),
            unchecked=sum(not row.checked for row in rows),
            with_problems=[row for row in rows if row.problem][:MOST_ROUTES],
        )

    def winner_over(self, loser: ParsedRoute) -> RouteRow:
        """The route that its `row` names as the winner."""
        gravest = min(filter(None, map(self._index.losses.get, self._entries(loser))))
        return row_of(*self._placed[gravest.winner.trigger], {})

    def losing_to(self, winner: ParsedRoute) -> list[RouteRow]:
        """The routes that it takes requests from, in order of precedence. Each row tells only of that loss."""
        losses: dict[RouteEntry, Loss] = {}
        for entry in self._entries(winner):
            self._check_time()
            for loser, loss in self._index.losses_to(entry):
                losses[loser] = min(loss, losses.get(loser, loss))
        losers = dict.fromkeys(entry.trigger for entry in sorted(losses))
        return [row_of(*self._placed[trigger], losses) for trigger in losers]

    def _entries(self, reading: ParsedRoute) -> list[RouteEntry]:
        return self._placed[reading.trigger][1] if reading.trigger in self._placed else []

    def _check_time(self) -> None:
        if thread_time() > self._deadline:
            raise TooMuchWork


def row_of(reading: ParsedRoute, entries: Sequence[RouteEntry], all_losses: Mapping[RouteEntry, Loss]) -> RouteRow:
    trigger = reading.trigger
    row = RouteRow(
        namespace=trigger.namespace,
        trigger=trigger.name,
        host=trigger.host,
        path=trigger.path,
        prefix=trigger.prefix,
        methods=list(trigger.methods),
        functions=reading.functions,
        created=trigger.created,
        rank=reading.path_info.rank,
        bucket=reading.path_info.bucket,
        live=reading.live,
        checked=reading.checked,
        problem=reading.problem,
        detail=reading.detail,
    )
    if losses := [loss for entry in entries if (loss := all_losses.get(entry))]:
        kind, winner = min(losses)
        row.problem = Reason.ROUTE_CONFLICT if kind == CONFLICT else Reason.ROUTE_SHADOWED
        row.winner_namespace, row.winner_trigger = winner.trigger.namespace, winner.trigger.name
        row.partial = len(losses) < len(entries) or any(
            loss.kind == OVERLAPPED or not set(trigger.methods) <= set(loss.winner.trigger.methods) for loss in losses
        )
    return row


def as_live(row: RouteRow) -> ParsedRoute:
    """A stored row of a sound trigger, as the router would have it."""
    trigger = Trigger(row.namespace, row.trigger, row.created, row.host, row.path, row.prefix, tuple(row.methods))
    return ParsedRoute(trigger, PathInfo(row.rank, row.bucket), row.functions, "", "", live=True, checked=row.checked)


def matches_all_of(wide: RouteRow, narrow: RouteRow) -> bool:
    """Every request of the narrow route is sure to match the wide one too, whichever comes first."""
    if wide.host not in ("", narrow.host) or not set(wide.methods).issuperset(narrow.methods):
        return False
    patterns = patterns_of(wide.path, wide.prefix)
    return all(
        any(pattern.takes_from(each) == Overlap.ALL for pattern in patterns)
        for each in patterns_of(narrow.path, narrow.prefix)
    )


class OverlapFilter:
    """A quick filter: `path in OverlapFilter(paths)` is False if the path cannot overlap any of the given paths.

    It compares only the literal text at the start of each path, so most routes of the cluster need no parsing.
    """

    def __init__(self, paths: Iterable[str]) -> None:
        self._stems = tuple({_stem(path) for path in paths})
        self._beginnings = {stem[:length] for stem in self._stems for length in range(len(stem) + 1)}

    def __contains__(self, path: str) -> bool:
        stem = _stem(path)
        return stem in self._beginnings or stem.startswith(self._stems)


def _stem(path: str) -> str:
    """What every request that it matches starts with. With a parenthesis, a variable may reach outside its braces."""
    return "" if ")" in path else path.partition("{")[0][:_STEM]
