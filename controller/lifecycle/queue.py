"""The rules of the work queue. These functions change the objects that they are given, and store nothing.

The queue holds names, not events. Each namespace has one `Entry`, and each of its components one `Part`.
A *round* is one worker running the due components of one namespace on one snapshot.

Generations tell people when their change has been seen:

    generation           goes up whenever something happens that the components must look at.
    judged_generation    is the newest one that a round started with, once that round has ended.
    observed_generation  is the newest one that *every* component has answered for. `wait` and resyncs poll it.
    resync_generation    is the one that the last resync made. A proof of access lasts only until it changes.

A slow component does not hold up the others. Its round ends without it, and it gets a claim of its own.
So there are two claims: the entry's, for the round, and the part's, for a component that runs on after it.

    Entry.due_at  is when the namespace may next be claimed, or None if there is nothing to do.
    Entry.dirty   says that every component is due then. Otherwise only those are whose own time has come.
    Entry.due_part names components that are due as well, with commas between, for a change that concerns no others.
                  Pods change all the time, and one profile can concern every tenant. Running all components for
                  those would take several times as long.
    Part.due_at   is when that component must run again: to retry, to recheck a verdict that time alone can
                  change, or, while it holds a claim, because the claim has expired and its worker may be dead.
    Part.behind   is the generation that it last answered for, while it owes a newer answer. It holds
                  `observed_generation` back.

What always holds, and `tests/controller/lifecycle/test_queue.py` checks under random orders of events:

1. observed_generation <= judged_generation <= generation, and none of them ever falls.
2. A generation is observed only after every component that it concerns has run on a snapshot taken after it.
3. Requests merge, and the higher priority wins. One that arrives during a round makes the entry due again.
4. A claimed entry or part goes to nobody else until it is answered or its claim expires. An answer counts
   only while its claim holds.
5. Nothing is forgotten: while a generation is unobserved or a part is due, the entry is claimed or due.
"""

import random
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple, Protocol

from controller.models.states import Priority

CLAIM_LASTS = timedelta(seconds=15)
MANY = 100


class Entry(Protocol):
    generation: int
    judged_generation: int
    observed_generation: int
    due_at: datetime | None
    priority: int
    dirty: bool
    due_part: str
    claim: str
    claim_until: datetime | None


class Part(Protocol):
    due_at: datetime | None
    behind: int | None
    claim: str


class Round(NamedTuple):
    """What an entry was when it was claimed."""

    token: str
    generation: int
    dirty: bool
    started: datetime
    due_part: str = ""

    @property
    def due_parts(self) -> list[str]:
        return self.due_part.split(",") if self.due_part else []

    def concerns(self, name: str) -> bool:
        return self.dirty or name in self.due_parts


# Asking for work


def priority_for(namespaces: Collection[str]) -> Priority:
    """Of a change that concerns all of these."""
    return Priority.URGENT if len(namespaces) <= MANY else Priority.FLEET


def request(entry: Entry, now: datetime, priority: Priority = Priority.URGENT) -> None:
    """Have every component look again. `records.request_all` does the same to many rows in one statement."""
    if priority != Priority.SWEEP:  # A sweep suspects no change, so nobody need wait for it.
        entry.generation += 1
    entry.dirty, entry.due_at = True, now
    entry.priority = min(entry.priority, priority)


def request_parts(entry: Entry, names: Sequence[str], now: datetime, priority: Priority) -> None:
    """Have only these components look again. If others are asked for already, all look."""
    entry.generation += 1
    entry.dirty = entry.dirty or entry.due_part not in ("", ",".join(names))
    entry.due_part, entry.due_at = ",".join(names), now
    entry.priority = min(entry.priority, priority)


def continue_now(entry: Entry, now: datetime) -> None:
    """Another round for the same generation, as when a detached component lets those after it start."""
    entry.due_at, entry.priority = now, Priority.NEW


def close(entry: Entry) -> None:
    """The namespace is removed. Whoever waits for one of its generations may stop."""
    entry.observed_generation = entry.judged_generation = entry.generation
    entry.due_at, entry.dirty, entry.priority = None, False, Priority.SWEEP


# Starting a round


def claim(entry: Entry, token: str, now: datetime) -> Round:
    """The snapshot must be read after this is stored. Then whatever it misses makes the entry due again."""
    started = Round(token, entry.generation, entry.dirty, now, entry.due_part)
    entry.claim, entry.claim_until = token, now + CLAIM_LASTS
    entry.due_at, entry.dirty, entry.due_part, entry.priority = None, False, "", Priority.SWEEP
    return started


def give_back(entry: Entry, now: datetime) -> None:
    """Its worker has stopped or is too slow. Nobody knows what that round ran, so everything is due."""
    entry.claim, entry.claim_until = "", None
    entry.due_at, entry.dirty, entry.priority = now, True, Priority.NEW


def is_due(part: Part | None, now: datetime, *, asked: bool) -> bool:
    if part is None:
        return True
    if part.due_at is not None and part.due_at <= now:
        return True
    return asked and not part.claim


# Ending it


def end_round(
    entry: Entry,
    parts: Mapping[str, Part],
    ended: Round,
    now: datetime,
    *,
    answered: Collection[str],
    running: Collection[str],
    attaching: bool,
) -> None:
    """Call it only if the entry still has this round's claim. Then `accept` each answer, and `reschedule`."""
    entry.claim, entry.claim_until = "", None
    entry.judged_generation = max(entry.judged_generation, ended.generation)
    for name, part in parts.items():
        if name in running:
            owe(entry, part, now + CLAIM_LASTS)
            part.claim = ended.token
        elif name in answered:
            continue
        elif attaching and ended.concerns(name) and not part.claim:
            # It was still running when this round began, and has since answered about an older state.
            owe(entry, part, now)
        elif not attaching and part.due_at and part.due_at <= ended.started:
            # It was due and this round could not run it, so it would stay due for ever.
            accept(part, None)


def accept(part: Part, again_at: datetime | None) -> None:
    """The component has answered."""
    part.claim, part.behind, part.due_at = "", None, again_at


def owe(entry: Entry, part: Part, again_at: datetime) -> None:
    """The component has yet to answer for the present generation."""
    part.claim, part.behind, part.due_at = "", entry.observed_generation, again_at


def is_outdated(entry: Entry, answered_in: Round) -> bool:
    """For a late answer: a newer round has ended since, and left this component out because it was running."""
    return answered_in.generation < entry.judged_generation


def reschedule(entry: Entry, parts: Collection[Part], now: datetime) -> None:
    """Work out what has been observed, and when the entry is next due."""
    owed = [part.behind for part in parts if part.behind is not None]
    entry.observed_generation = max(entry.observed_generation, min([entry.judged_generation, *owed]))

    # A request came in during the round. Its time may be later than `now`, which was read before the lock.
    if (entry.dirty or entry.due_part) and entry.due_at:
        return
    if entry.due_at and entry.due_at <= now:
        return
    entry.due_at = min((part.due_at for part in parts if part.due_at), default=None)
    if entry.due_at is None:
        entry.priority = Priority.SWEEP
    elif entry.due_at <= now:
        entry.priority = Priority.URGENT
    else:
        entry.priority = Priority.FLEET


def backoff(failures: int, longest: float) -> timedelta:
    """About 1 s after the first failure, doubling up to `longest`."""
    seconds = min(2.0 ** min(failures - 1, 30), longest)
    return timedelta(seconds=seconds * random.uniform(0.8, 1))
