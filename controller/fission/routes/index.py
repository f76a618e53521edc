"""Finds which routes lose requests to which, without comparing each with all the others.

Routes sit in a tree of path segments, so a new one meets only those whose paths can overlap its
own. Identical routes form one group, in which only the first for each method can ever win.
"""

from bisect import bisect_left, insort
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from controller.fission.routes.entries import RouteEntry
from controller.fission.routes.patterns import ANY, Overlap

CONFLICT, COVERED, OVERLAPPED = range(3)


class Loss(NamedTuple):
    """How a route loses requests, and to which. Losses sort with the worst first, then by the winner's precedence."""

    kind: int
    winner: RouteEntry


class Group:
    """The entries that have the same host and path. For each method, the first in order of precedence leads."""

    __slots__ = ("by_method",)

    def __init__(self) -> None:
        self.by_method: dict[str, list[RouteEntry]] = {}

    def insert(self, entry: RouteEntry) -> None:
        for method in entry.trigger.methods:
            insort(self.by_method.setdefault(method, []), entry)

    def leaders(self) -> set[RouteEntry]:
        return {entries[0] for entries in self.by_method.values()}

    def members(self) -> set[RouteEntry]:
        return {entry for entries in self.by_method.values() for entry in entries}


class Node:
    __slots__ = ("children", "groups")

    def __init__(self) -> None:
        self.children: dict[str | None, Node] = {}
        # By whether more segments follow, then host, then path text.
        self.groups: dict[bool, dict[str, dict[tuple[bool, str], Group]]] = {}


class RouteIndex:
    """Each call meets a route's neighbours at most once, so the caller can stop between any two.

    A change settles at once what one comparison can. Routes that need to meet all their neighbours
    again wait in `unjudged`, with their old loss, until `judge_one` is called for their namespace.
    """

    def __init__(self) -> None:
        self.losses: dict[RouteEntry, Loss] = {}
        self.unjudged: dict[str, dict[RouteEntry, None]] = {}  # Oldest first.
        self._root = Node()

    def add(self, entry: RouteEntry) -> set[RouteEntry]:
        """Returns the other entries whose loss changed."""
        group = self._group(entry)
        old = group.leaders()
        group.insert(entry)
        self._queue(entry)
        return self._tell_neighbours(entry, group, old)

    def place(self, entry: RouteEntry) -> None:
        """Like `add`, for a caller that judges nothing until all are in."""
        self._group(entry).insert(entry)

    def losses_to(self, winner: RouteEntry) -> Iterator[tuple[RouteEntry, Loss]]:
        """Each entry that it takes requests from, even one that loses more to a third."""
        own = self._group(winner)
        leads_in = {method for method, entries in own.by_method.items() if entries[0] is winner}
        for group in self._overlapping(winner, winners=False):
            for entry in group.members():
                if not leads_in.isdisjoint(entry.trigger.methods) and (loss := _loss(entry, winner)):
                    yield entry, Loss(CONFLICT, winner) if group is own else loss

    def remove(self, entry: RouteEntry) -> set[RouteEntry]:
        group = self._group(entry)
        old = group.leaders()
        self._remove(entry, group)
        self._unqueue(entry)
        return self._tell_neighbours(entry, group, old)

    def judge_one(self, namespace: str) -> set[RouteEntry]:
        return self.judge(next(iter(self.unjudged[namespace])))

    def judge(self, entry: RouteEntry) -> set[RouteEntry]:
        """Returns that entry, if its loss changed."""
        self._unqueue(entry)
        return {entry} if self._set(entry, self._judge(entry)) else set()

    def _tell_neighbours(self, sample: RouteEntry, group: Group, old: set[RouteEntry]) -> set[RouteEntry]:
        new = group.leaders()
        changed: set[RouteEntry] = set()
        if new == old:
            return changed
        came, went = new - old, old - new
        for entry in group.members():
            self._queue(entry)
        for other in self._overlapping(sample, winners=False):
            for entry in other.members():
                if entry in self.unjudged.get(entry.trigger.namespace, ()):
                    continue
                loss = self.losses.get(entry)
                if loss and loss.winner in went:
                    self._queue(entry)
                    continue
                rivals = [_loss(entry, winner) for winner in came if winner < entry]
                if rivals and self._set(entry, _gravest([loss, *rivals])):
                    changed.add(entry)
        return changed

    def _queue(self, entry: RouteEntry) -> None:
        self.unjudged.setdefault(entry.trigger.namespace, {})[entry] = None

    def _unqueue(self, entry: RouteEntry) -> None:
        waiting = self.unjudged.get(entry.trigger.namespace, {})
        waiting.pop(entry, None)
        if not waiting:
            self.unjudged.pop(entry.trigger.namespace, None)

    def _judge(self, entry: RouteEntry) -> Loss | None:
        first = min(self._group(entry).leaders())
        if first is not entry and _share_a_method(first, entry):
            return Loss(CONFLICT, first)
        return _gravest(_loss(entry, w) for group in self._overlapping(entry, winners=True) for w in group.leaders())

    def _set(self, entry: RouteEntry, loss: Loss | None) -> bool:
        old = self.losses.pop(entry, None)
        if loss:
            self.losses[entry] = loss
        return old != loss

    def _overlapping(self, entry: RouteEntry, *, winners: bool) -> Iterator[Group]:
        """Groups whose paths may meet the entry's, and that could win over it or lose to it."""
        key, is_open, host = entry.pattern.key, entry.pattern.open, entry.trigger.host
        stack = [(self._root, 0)]
        while stack:
            node, depth = stack.pop()
            for group_is_open, hosts in node.groups.items():
                if depth < len(key):
                    may_meet = group_is_open  # The group's key is shorter, so more segments must follow it.
                elif depth == len(key):
                    may_meet = group_is_open == is_open
                else:
                    may_meet = True  # The group's key is longer, and was reached only because the entry is open.
                if may_meet:
                    for name in _rival_hosts(host, hosts, winners=winners):
                        yield from hosts.get(name, {}).values()
            if depth < len(key) and key[depth] is not ANY:
                stack += [(node.children[step], depth + 1) for step in (key[depth], ANY) if step in node.children]
            elif depth < len(key) or is_open:
                stack += [(child, depth + 1) for child in node.children.values()]

    def _trail(self, entry: RouteEntry) -> list[Node]:
        trail = [self._root]
        for step in entry.pattern.key:
            trail.append(trail[-1].children.get(step) or trail[-1].children.setdefault(step, Node()))
        return trail

    def _group(self, entry: RouteEntry) -> Group:
        pattern = entry.pattern
        texts = self._trail(entry)[-1].groups.setdefault(pattern.open, {}).setdefault(entry.trigger.host, {})
        return texts.setdefault((pattern.prefix, pattern.text), Group())

    def _remove(self, entry: RouteEntry, group: Group) -> None:
        self.losses.pop(entry, None)
        for method in entry.trigger.methods:
            entries = group.by_method[method]
            del entries[entries.index(entry, bisect_left(entries, entry))]
            if not entries:
                del group.by_method[method]
        if group.by_method:
            return
        pattern, host, trail = entry.pattern, entry.trigger.host, self._trail(entry)
        hosts = trail[-1].groups[pattern.open]
        del hosts[host][pattern.prefix, pattern.text]
        if not hosts[host]:
            del hosts[host]
        if not hosts:
            del trail[-1].groups[pattern.open]
        for step in reversed(pattern.key):
            node = trail.pop()
            if not node.children and not node.groups:
                del trail[-1].children[step]


def _rival_hosts(host: str, known: Iterable[str], *, winners: bool) -> Iterable[str]:
    """A route with a host always precedes one without."""
    if not winners:
        return {host, ""}
    return {host} if host else known


def _loss(entry: RouteEntry, winner: RouteEntry) -> Loss | None:
    mine, theirs = entry.trigger, winner.trigger
    if theirs is mine or not winner < entry or not _share_a_method(entry, winner):
        return None
    overlap = winner.pattern.takes_from(entry.pattern)
    if overlap == Overlap.ALL and theirs.host == mine.host:
        return Loss(COVERED, winner)
    # Within one tenant, a special case in front of a general route is deliberate.
    return Loss(OVERLAPPED, winner) if overlap and theirs.namespace != mine.namespace else None


def _gravest(losses: Iterable[Loss | None]) -> Loss | None:
    return min(filter(None, losses), default=None)


def _share_a_method(one: RouteEntry, other: RouteEntry) -> bool:
    return not set(one.trigger.methods).isdisjoint(other.trigger.methods)
