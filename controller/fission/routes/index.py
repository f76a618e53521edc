"""Finds which routes lose requests to which, without comparing each with all the others.

Routes sit in a tree of path segments, so a new one meets only those whose paths can overlap its
own. Identical routes form one group, in which only the first for each method can ever win.
"""

from bisect import bisect_left, insort
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from controller.fission.routes.entries import Entry
from controller.fission.routes.patterns import ANY, Overlap

CONFLICT, COVERED, OVERLAPPED = range(3)


class Loss(NamedTuple):
    """Sorts with the gravest first, and then by the winner's precedence."""

    kind: int
    winner: Entry


class Group:
    __slots__ = ("by_method",)

    def __init__(self) -> None:
        self.by_method: dict[str, list[Entry]] = {}

    def leaders(self) -> set[Entry]:
        return {entries[0] for entries in self.by_method.values()}

    def members(self) -> set[Entry]:
        return {entry for entries in self.by_method.values() for entry in entries}


class Node:
    __slots__ = ("children", "groups")

    def __init__(self) -> None:
        self.children: dict[str | None, Node] = {}
        # By whether more segments follow, then host, then path text.
        self.groups: dict[bool, dict[str, dict[tuple[bool, str], Group]]] = {}


class RouteIndex:
    def __init__(self) -> None:
        self.losses: dict[Entry, Loss] = {}
        self._root = Node()

    def update(self, removed: Iterable[Entry], added: Iterable[Entry]) -> set[Entry]:
        """Returns the entries whose loss changed."""
        was_empty, to_judge = not self._root.children, set(added)
        before: dict[Group, tuple[Entry, set[Entry]]] = {}
        for entry in to_judge:
            group = self._group(entry)
            before.setdefault(group, (entry, group.leaders()))
            for method in entry.trigger.methods:
                insort(group.by_method.setdefault(method, []), entry)
        for entry in removed:
            group = self._group(entry)
            before.setdefault(group, (entry, group.leaders()))
            self._remove(entry, group)
        changed: set[Entry] = set()
        for group, (sample, old) in () if was_empty else before.items():
            if (new := group.leaders()) == old:
                continue
            to_judge |= group.members()
            for other in self._overlapping(sample, winners=False):
                for entry in other.members() - to_judge:
                    loss = self.losses.get(entry)
                    if loss and loss.winner in old - new:
                        to_judge.add(entry)
                    elif self._set(entry, _gravest([loss, *(_loss(entry, winner) for winner in new - old)])):
                        changed.add(entry)
        return changed | {entry for entry in to_judge if self._set(entry, self._judge(entry))}

    def _judge(self, entry: Entry) -> Loss | None:
        first = min(self._group(entry).leaders())
        if first is not entry and _share_a_method(first, entry):
            return Loss(CONFLICT, first)
        return _gravest(_loss(entry, w) for group in self._overlapping(entry, winners=True) for w in group.leaders())

    def _set(self, entry: Entry, loss: Loss | None) -> bool:
        old = self.losses.pop(entry, None)
        if loss:
            self.losses[entry] = loss
        return old != loss

    def _overlapping(self, entry: Entry, *, winners: bool) -> Iterator[Group]:
        """Groups whose paths may meet the entry's, and that could win over it or lose to it."""
        key, is_open, host = entry.pattern.key, entry.pattern.open, entry.trigger.host
        stack = [(self._root, 0)]
        while stack:
            node, depth = stack.pop()
            for group_is_open, hosts in node.groups.items():
                if group_is_open if depth < len(key) else group_is_open == is_open or depth > len(key):
                    # A route with a host always precedes one without.
                    for name in hosts if winners and not host else {host} if winners else {host, ""}:
                        yield from hosts.get(name, {}).values()
            if depth < len(key) and key[depth] is not ANY:
                stack += [(node.children[step], depth + 1) for step in (key[depth], ANY) if step in node.children]
            elif depth < len(key) or is_open:
                stack += [(child, depth + 1) for child in node.children.values()]

    def _trail(self, entry: Entry) -> list[Node]:
        trail = [self._root]
        for step in entry.pattern.key:
            trail.append(trail[-1].children.get(step) or trail[-1].children.setdefault(step, Node()))
        return trail

    def _group(self, entry: Entry) -> Group:
        pattern = entry.pattern
        texts = self._trail(entry)[-1].groups.setdefault(pattern.open, {}).setdefault(entry.trigger.host, {})
        return texts.setdefault((pattern.prefix, pattern.text), Group())

    def _remove(self, entry: Entry, group: Group) -> None:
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


def _loss(entry: Entry, winner: Entry) -> Loss | None:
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


def _share_a_method(one: Entry, other: Entry) -> bool:
    return not set(one.trigger.methods).isdisjoint(other.trigger.methods)
