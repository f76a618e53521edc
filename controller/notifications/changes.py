"""Compares the problems that one audience should know of with those that it was told of."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from controller.lifecycle.silences import Silenced
from controller.models import Announced
from controller.notifications.problems import STALE, CauseType, Problem, Starts, by_cause


@dataclass(frozen=True)
class Circumstances:
    """What decides when a difference is announced. It is the same for every audience."""

    now: datetime
    due: Callable[[Starts], list[Problem]]  # Those of one cause that have lasted long enough.
    silenced: Silenced
    leaving: Collection[str]  # The UIDs of the tenants that are leaving on purpose.
    hidden: Collection[str]  # The reasons that an outage of Fission hides.

    def is_silenced(self, problem: Problem) -> bool:
        return self.silenced.covers(problem.uid, problem.cause.reason)

    def is_expected(self, problem: Problem) -> bool:
        return problem.cause.type == CauseType.FINDING and problem.uid in self.leaving

    def is_hidden(self, problem: Problem) -> bool:
        return problem.cause.type == CauseType.FINDING and problem.cause.name in self.hidden


@dataclass
class Changes:
    audience: str
    announced: Mapping[Problem, Announced]
    # Each group in these three is one message.
    begun: list[Starts] = field(default_factory=list)
    outlasted_silence: list[Starts] = field(default_factory=list)
    over: list[Starts] = field(default_factory=list)
    preexisting: Starts | None = None  # For the summary, once it is due. It may be empty.
    updated: list[Announced] = field(default_factory=list)  # Changed here, and not saved yet.

    def __bool__(self) -> bool:
        return bool(self.begun or self.outlasted_silence or self.over or self.updated) or self.preexisting is not None


def compare(
    audience: str, present: Starts, announced: Mapping[Problem, Announced], given: Circumstances, began: datetime | None
) -> Changes:
    """`began` is when the fleet was first judged, if the audience has yet to get its summary."""
    changes = Changes(audience, announced)
    new = {
        problem: since
        for problem, since in present.items()
        if problem not in announced and not given.is_silenced(problem) and not given.is_expected(problem)
    }
    if began:  # The first start finds every old problem at once. Those that last become one summary.
        if given.due({STALE: began}):  # Only the time matters here. STALE stands for any problem.
            changes.preexisting = {problem: since for problem, since in new.items() if since <= began}
        new = {problem: since for problem, since in new.items() if since > began}
    changes.begun = _due_groups(new, given)

    ends: Starts = {}
    by_incident: defaultdict[str, Starts] = defaultdict(dict)
    for problem, row in announced.items():
        before = (row.ended_at, row.silenced)
        row.ended_at = None if problem in present or given.is_hidden(problem) else row.ended_at or given.now
        if given.is_silenced(problem):
            row.silenced = True  # Its end waits for the end of the silence too.
        elif row.ended_at:
            ends[problem] = row.ended_at
        elif row.silenced and problem in present:
            row.silenced = False
            if not given.is_expected(problem):
                by_incident[row.incident][problem] = row.since
        if (row.ended_at, row.silenced) != before:
            changes.updated.append(row)
    changes.outlasted_silence = [group for starts in by_incident.values() for group in by_cause(starts)]
    changes.over = _due_groups(ends, given)
    return changes


def _due_groups(starts: Starts, given: Circumstances) -> list[Starts]:
    groups = ({problem: group[problem] for problem in given.due(group)} for group in by_cause(starts))
    return [group for group in groups if group]
