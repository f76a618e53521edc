"""The rules of the work queue. These functions change the objects that they are given, and store nothing.

The queue holds namespaces, not events. A *round* is one worker running the due components of one namespace on one
snapshot. The queue's state is in some fields of the namespace's record (`QueuedNamespace`) and of each component's
status (`QueuedComponent`).

Generations tell people when their change has been seen:

    generation           goes up whenever something happens that the components must look at.
    judged_generation    is the newest generation that a round started with, once that round has ended.
    observed_generation  is the newest generation that *every* component has answered for. `wait` polls it.
    resync_generation    is the generation of the last resync. A proof of access lasts only until it changes.

A slow component does not hold up the others. Its round ends without it, and it gets a claim of its own.
So there are two claims: the namespace's, for the round, and the component's, for an attempt that outlasts the round.

    namespace.due_at          is when the namespace may next be claimed, or None if there is nothing to do.
    namespace.dirty           says that every component is due then. Otherwise only those are due whose own time has
                              come, and those in `due_components`.
    namespace.due_components  names the components that read what has changed, with commas between.
    component.due_at          is when the component must run again: to retry, to recheck a verdict that time alone can
                              change, or, while it has a claim, because that has expired and its worker may be dead.
    component.behind          is the generation that the component last answered for, while it lacks a newer answer.
                              It holds `observed_generation` back.

What always holds, and `tests/controller/lifecycle/test_queue.py` checks under random orders of events:

1. observed_generation <= judged_generation <= generation, and none of them ever falls.
2. A generation is observed only after every component that it concerns has run on a snapshot taken after it.
3. Requests merge, and the higher priority and the earlier time win. So a namespace that keeps changing keeps its place.
   A request that arrives during a round makes the namespace due again.
4. A claimed namespace or component goes to nobody else until it is answered or its claim expires. An answer counts
   only while its claim holds.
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
    """Have every component look again. `records.request_all` does the same to many rows in one statement."""
    if priority != Priority.SWEEP:  # A sweep suspects no change, so nobody need wait for it.
        namespace.generation += 1
    namespace.dirty = True
    _make_due(namespace, now, priority)


def request_components(namespace: QueuedNamespace, names: Sequence[str], now: datetime, priority: Priority) -> None:
    """Have only these components look again. If another set of components is due already, all look."""
    joined = ",".join(names)
    namespace.generation += 1
    namespace.dirty = namespace.dirty or namespace.due_components not in ("", joined)
    namespace.due_components = joined
    _make_due(namespace, now, priority)


def continue_now(namespace: QueuedNamespace, now: datetime) -> None:
    """Ask for another round of the same generation, as when a detached component lets those after it start."""
    _make_due(namespace, now, Priority.NEW)


def close(namespace: QueuedNamespace) -> None:
    """The namespace is removed. Whoever waits for one of its generations may stop."""
    namespace.observed_generation = namespace.judged_generation = namespace.generation
    namespace.due_at, namespace.dirty, namespace.priority = None, False, Priority.SWEEP


def _make_due(namespace: QueuedNamespace, now: datetime, priority: Priority) -> None:
    namespace.due_at = min(namespace.due_at or now, now)
    namespace.priority = min(namespace.priority, priority)


# Starting a round


def claim(namespace: QueuedNamespace, token: str, now: datetime) -> Round:
    """Read the snapshot only after this is stored. Then any change that it misses makes the namespace due again."""
    started = Round(token, namespace.generation, namespace.dirty, now, namespace.due_components)
    namespace.claim, namespace.claim_until = token, now + CLAIM_DURATION
    namespace.due_at, namespace.dirty, namespace.due_components, namespace.priority = None, False, "", Priority.SWEEP
    return started


def release_claim(namespace: QueuedNamespace, now: datetime) -> None:
    """Its worker has stopped or is too slow. Nobody knows what that round ran, so every component is due."""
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
    answered: Collection[str],
    running: Collection[str],
    attaching: bool,
) -> None:
    """Call this only if the namespace still has the round's claim. Then `accept` each answer, and `reschedule`."""
    namespace.claim, namespace.claim_until = "", None
    namespace.judged_generation = max(namespace.judged_generation, ended.generation)
    for name, component in components.items():
        if name in running:
            mark_behind(namespace, component, now + CLAIM_DURATION)
            component.claim = ended.token
        elif name in answered:
            continue
        elif attaching and ended.concerns(name) and not component.claim:
            # It was still running when this round began, and has since answered about an older state.
            mark_behind(namespace, component, now)
        elif not attaching and component.due_at and component.due_at <= ended.started:
            # It was due and this round could not run it, so it would stay due for ever.
            accept(component, None)


def accept(component: QueuedComponent, again_at: datetime | None) -> None:
    """The component has answered."""
    component.claim, component.behind, component.due_at = "", None, again_at


def mark_behind(namespace: QueuedNamespace, component: QueuedComponent, again_at: datetime) -> None:
    """The component has yet to answer for the present generation."""
    component.claim, component.behind, component.due_at = "", namespace.observed_generation, again_at


def is_outdated(namespace: QueuedNamespace, answered_in: Round) -> bool:
    """For a late answer: a newer round has ended since, and left this component out because it was running."""
    return answered_in.generation < namespace.judged_generation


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
