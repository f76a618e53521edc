"""The rules of the work queue. These functions change the objects that they are given, and store nothing.

The queue holds namespaces, not events. A *round* is one worker running the due components of one namespace on one
snapshot. The queue's state is in some fields of the namespace's record (`QueuedNamespace`) and of each component's
status (`QueuedComponent`).

Generations tell people when their change has been seen:

    generation           goes up whenever something happens that the components must handle.
    judged_generation    is the newest generation that a round started with, once that round has ended.
    observed_generation  is the newest generation that *every* component has a result for. `wait` polls it.
    resync_generation    is the generation of the last resync. A proof of access lasts only until it changes.

A slow component does not hold up the others. Its round ends without it, and it gets a claim of its own.
So there are two claims: the namespace's, for the round, and the component's, for an attempt that outlasts the round.

    namespace.due_at          is when the namespace may next be claimed, or None if there is nothing to do.
    namespace.dirty           says that every component is due then. Otherwise only those are due whose own time has
                              come, and those in `due_components`.
    namespace.due_components  names the components that read what has changed, with commas between.
    component.due_at          is when the component must run again: to retry, to recheck a verdict that time alone can
                              change, or, while it has a claim, because that has expired and its worker may be dead.
    component.behind          is the generation of the component's last result, while it lacks a newer result.
                              It holds `observed_generation` back.

What always holds, and `tests/controller/lifecycle/test_queue.py` checks under random orders of events:

1. observed_generation <= judged_generation <= generation, and none of them ever falls.
2. A generation is observed only after every component that it concerns has run on a snapshot taken after it.
3. Requests merge, and the higher priority and the earlier time win. So a namespace that keeps changing keeps its place.
   A request that arrives during a round makes the namespace due again.
4. A claimed namespace or component goes to nobody else until its result is stored or its claim expires. A result
   counts only while its claim holds.
5. Nothing is forgotten: while a generation is unobserved or a component is due, the namespace is claimed or due.
"""

import random
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple, Protocol

from controller.models.states import Priority

CLAIM_DURATION = timedelta(seconds=15)
MOST_URGENT_NAMESPACES = 100


class QueuedNamespace(Protocol):
    generation: int
    judged_generation: int
    observed_generation: int
    due_at: datetime | None
    priority: int
    dirty: bool
    due_components: str
    claim: str
    claim_until: datetime | None


class QueuedComponent(Protocol):
    due_at: datetime | None
    behind: int | None
    claim: str


class Round(NamedTuple):
    """What was due in a namespace when it was claimed."""

    token: str
    generation: int
    dirty: bool
    started: datetime
    due_components: str = ""

    def concerns(self, component: str) -> bool:
        return self.dirty or component in self.due_components.split(",")


# Asking for work


def priority_for(namespaces: Collection[str]) -> Priority:
    """The priority of one change that concerns all of these namespaces."""
    return Priority.URGENT if len(namespaces) <= MOST_URGENT_NAMESPACES else Priority.FLEET


def request(namespace: QueuedNamespace, now: datetime, priority: Priority = Priority.URGENT) -> None:
    """Make every component due. `records.request_all` does the same to many rows in one statement."""
    if priority != Priority.SWEEP:  # A sweep suspects no change, so nobody need wait for it.
        namespace.generation += 1
    namespace.dirty = True
    _make_due(namespace, now, priority)


def request_components(namespace: QueuedNamespace, names: Sequence[str], now: datetime, priority: Priority) -> None:
    """Make only these components due. If a different set is due already, make every component due."""
    joined = ",".join(names)
    namespace.generation += 1
    namespace.dirty = namespace.dirty or namespace.due_components not in ("", joined)
    namespace.due_components = joined
    _make_due(namespace, now, priority)


def continue_now(namespace: QueuedNamespace, now: datetime) -> None:
    """Ask for another round of the same generation, as when a detached component lets those after it start."""
    _make_due(namespace, now, Priority.NEW)


def close(namespace: QueuedNamespace) -> None:
    """Take a removed namespace out of the queue, and mark its generation observed so that nobody waits for it."""
    namespace.observed_generation = namespace.judged_generation = namespace.generation
    namespace.due_at, namespace.dirty, namespace.priority = None, False, Priority.SWEEP


def _make_due(namespace: QueuedNamespace, now: datetime, priority: Priority) -> None:
    namespace.due_at = min(namespace.due_at or now, now)
    namespace.priority = min(namespace.priority, priority)


# Starting a round


def claim(namespace: QueuedNamespace, token: str, now: datetime) -> Round:
    """Claim the namespace for a round.

    Read the snapshot only after the claim is stored. Then any change that it misses makes the namespace due again.
    """
    started = Round(token, namespace.generation, namespace.dirty, now, namespace.due_components)
    namespace.claim, namespace.claim_until = token, now + CLAIM_DURATION
    namespace.due_at, namespace.dirty, namespace.due_components, namespace.priority = None, False, "", Priority.SWEEP
    return started


def release_claim(namespace: QueuedNamespace, now: datetime) -> None:
    """Release the claim of a stopped or slow worker. What its round ran is unknown, so every component is due."""
    namespace.claim, namespace.claim_until, namespace.dirty = "", None, True
    _make_due(namespace, now, Priority.NEW)


def is_due(component: QueuedComponent | None, now: datetime, *, asked: bool) -> bool:
    if component is None:
        return True
    if component.due_at is not None and component.due_at <= now:
        return True
    return asked and not component.claim


# Ending a round


def end_round(
    namespace: QueuedNamespace,
    components: Mapping[str, QueuedComponent],
    ended: Round,
    now: datetime,
    *,
    finished: Collection[str],
    running: Collection[str],
    attaching: bool,
) -> None:
    """Call this only if the namespace still has the round's claim. Then `accept` each result, and `reschedule`."""
    namespace.claim, namespace.claim_until = "", None
    namespace.judged_generation = max(namespace.judged_generation, ended.generation)
    for name, component in components.items():
        if name in running:
            mark_behind(namespace, component, now + CLAIM_DURATION)
            component.claim = ended.token
        elif name in finished:
            continue
        elif attaching and ended.concerns(name) and not component.claim:
            # The component was still running when this round began, and its late result is about an older state.
            mark_behind(namespace, component, now)
        elif not attaching and component.due_at and component.due_at <= ended.started:
            # The component was due and this round could not run it, so it would stay due for ever.
            accept(component, None)


def accept(component: QueuedComponent, again_at: datetime | None) -> None:
    """Record that the component's result is in, and when it must run again."""
    component.claim, component.behind, component.due_at = "", None, again_at


def mark_behind(namespace: QueuedNamespace, component: QueuedComponent, again_at: datetime) -> None:
    """Record that the component still has no result for the current generation."""
    component.claim, component.behind, component.due_at = "", namespace.observed_generation, again_at


def is_outdated(namespace: QueuedNamespace, result_round: Round) -> bool:
    """True if a late result is too old: a newer round has ended, and skipped the component as still running."""
    return result_round.generation < namespace.judged_generation


def reschedule(namespace: QueuedNamespace, components: Collection[QueuedComponent], now: datetime) -> None:
    """Work out which generation has been observed, and when the namespace is next due."""
    behind = [component.behind for component in components if component.behind is not None]
    namespace.observed_generation = max(namespace.observed_generation, min([namespace.judged_generation, *behind]))

    # A request came in during the round. Its time may be later than `now`, which was read before the lock.
    if (namespace.dirty or namespace.due_components) and namespace.due_at:
        return
    if namespace.due_at and namespace.due_at <= now:
        return
    namespace.due_at = min((component.due_at for component in components if component.due_at), default=None)
    if namespace.due_at is None:
        namespace.priority = Priority.SWEEP
    elif namespace.due_at <= now:
        namespace.priority = Priority.URGENT
    else:
        namespace.priority = Priority.FLEET


def backoff(failures: int, longest: float) -> timedelta:
    """About 1 s after the first failure, doubling up to `longest`."""
    seconds = min(2.0 ** min(failures - 1, 30), longest)
    return timedelta(seconds=seconds * random.uniform(0.8, 1))
