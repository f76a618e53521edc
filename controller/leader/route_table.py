"""Keeps the route index and its stored copy in line with the cluster's triggers.

This runs on the leader's thread, which every tenant depends on, and the work that a tenant's
triggers cause has no useful bound: routes can all overlap each other, and every other tenant's.
So it is done in small steps, and namespaces take turns. An ordinary change is finished in its first
turn, and stored in the same transaction as the trigger. A namespace that needs longer falls
`behind`, and the leader gives those a slice of time between its other duties.

Times here are the thread's own CPU time, so a busy machine does not make a namespace fall behind.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import islice
from time import thread_time
from typing import TypeVar

from controller.database.rows import save_all
from controller.fission.needs import FunctionAlias, FunctionVersion
from controller.fission.objects import Function, HTTPTrigger
from controller.fission.routes.entries import RouteEntry
from controller.fission.routes.index import RouteIndex
from controller.fission.routes.reading import Reading, Routed, read
from controller.fission.routes.rows import RouteRow
from controller.fission.routes.table import row_of
from controller.fission.routes.targets import Targets
from controller.kube.kinds import Availability, KubeObject
from controller.leader.cache import Cache
from controller.leader.installation import Installation
from controller.leader.kinds import Kinds
from controller.models import Route
from controller.models.cache import ROUTE_FIELDS

TURN = 0.02
ALL_FIRST_TURNS = 0.3
ROWS_AT_ONCE = 500

Name = tuple[str, str]
T = TypeVar("T", bound=KubeObject)


class RouteTable:
    def __init__(self, cache: Cache, kinds: Kinds, installation: Installation, routed: Callable[[str], Routed]) -> None:
        self._cache, self._kinds, self._installation, self._routed = cache, kinds, installation, routed
        self._index = RouteIndex()
        self._readings: dict[str, dict[str, Reading]] = {}
        self._entries: dict[Name, list[RouteEntry]] = {}  # Of the triggers that are in the index.
        self._to_read: set[str] = set()
        self._being_read: dict[str, Iterator[bool]] = {}
        self._behind: dict[str, None] = {}  # In the order of their next turns.
        self._unstored: dict[Name, None] = {}  # Oldest first.
        self._awaiting: defaultdict[str, list[Name]] = defaultdict(list)  # Stored rows, by their winner's namespace.

    @property
    def has_backlog(self) -> bool:
        return bool(self._behind or self._index.unjudged or self._unstored)

    def update(self, namespaces: Collection[str]) -> None:
        """Read these namespaces' triggers again, as far as one turn for each goes."""
        concerned = [name for name in namespaces if name in self._readings or self._cache.has(HTTPTrigger, name)]
        self._to_read.update(concerned)
        deadline = thread_time() + ALL_FIRST_TURNS
        self._first_turns(concerned, deadline)
        self._first_turns(list(self._index.unjudged), deadline)  # Those whose routes lost to these.

    def catch_up(self) -> None:
        """Spend one turn's time on the namespaces that are behind."""
        self._behind |= dict.fromkeys(self._index.unjudged)
        deadline = thread_time() + TURN
        while self._behind and thread_time() < deadline:
            self._turn(next(iter(self._behind)), deadline)

    def live_in(self, namespace: str) -> int:
        return sum(reading.live for reading in self._readings.get(namespace, {}).values())

    def compare_with_stored(self) -> None:
        """After a restart: store only what differs, and leave rows alone that cannot be told yet."""
        for values in Route.objects.values_list(*ROUTE_FIELDS).iterator(2000):
            stored = RouteRow(*values)
            name = (stored.namespace, stored.trigger)
            if unread := [each for each in (stored.namespace, stored.winner_namespace) if each in self._behind]:
                self._unstored.pop(name, None)
                self._awaiting[unread[0]].append(name)
            elif self._row(name) == stored:
                self._unstored.pop(name, None)
            else:
                self._unstored[name] = None

    def store_some(self) -> set[str]:
        """Store a bounded number of changed rows. Returns their namespaces."""
        # The newest, for the change at hand, and the oldest, so that a stream of changes starves no row.
        names = {*islice(reversed(self._unstored), ROWS_AT_ONCE // 2), *islice(self._unstored, ROWS_AT_ONCE // 2)}
        rows, gone = [], defaultdict(list)
        for name in names:
            del self._unstored[name]
            if row := self._row(name):
                rows.append(Route.from_row(row))
            else:
                gone[name[0]].append(name[1])
        save_all(rows, key=("namespace", "trigger"))
        for namespace, triggers in gone.items():
            Route.objects.filter(namespace=namespace, trigger__in=triggers).delete()
        return {namespace for namespace, _ in names}

    def _first_turns(self, namespaces: Iterable[str], deadline: float) -> None:
        for namespace in namespaces:
            if namespace not in self._behind:
                self._turn(namespace, deadline)

    def _turn(self, namespace: str, deadline: float) -> None:
        self._behind.pop(namespace, None)
        deadline = min(deadline, thread_time() + TURN)
        while thread_time() < deadline:
            if not self._step(namespace):
                return
        self._behind[namespace] = None

    def _step(self, namespace: str) -> bool:
        """Do a small piece of each sort of this namespace's work. False if there is none.

        Other tenants can keep its routes waiting to be judged, so reading does not wait for that to end.
        """
        judging = namespace in self._index.unjudged
        if judging:
            self._note(self._index.judge_one(namespace))
        if namespace in self._being_read:
            if not next(self._being_read[namespace], False):
                del self._being_read[namespace]
                self._unstored |= dict.fromkeys(self._awaiting.pop(namespace, ()))
        elif namespace in self._to_read:
            # A reading is never restarted, or a namespace that keeps changing would never finish one.
            self._to_read.remove(namespace)
            self._being_read[namespace] = self._read(namespace)
        else:
            self._unstored |= dict.fromkeys(self._awaiting.pop(namespace, ()))
            return judging
        return True

    def _read(self, namespace: str) -> Iterator[bool]:
        """Yields after each trigger."""
        triggers, targets = self._cache.all(HTTPTrigger, namespace), self._targets(namespace)
        routed, readings = self._routed(namespace), self._readings.setdefault(namespace, {})
        for name in readings.keys() - {each.name for each in triggers}:
            del readings[name]
            self._index_again((namespace, name), None)
            yield True
        for reading in read(triggers, targets, self._installation.current, routed, readings):
            name = reading.trigger.name
            if readings.get(name) != reading:
                readings[name] = reading
                self._index_again((namespace, name), reading)
            yield True
        if not readings:
            del self._readings[namespace]

    def _targets(self, namespace: str) -> Targets:
        def seen(kind: type[T]) -> list[T] | None:
            return None if self._kinds.state(kind) == Availability.UNREADABLE else self._cache.all(kind, namespace)

        return Targets(set(self._cache.names(Function, namespace)), seen(FunctionVersion), seen(FunctionAlias))

    def _index_again(self, name: Name, reading: Reading | None) -> None:
        self._unstored[name] = None
        for entry in self._entries.pop(name, ()):
            self._note(self._index.remove(entry))
        if reading and reading.live and reading.checked:
            self._entries[name] = reading.trigger.entries()
            for entry in self._entries[name]:
                entry.pattern.verify()  # Now, so that no other tenant's route has to compile it.
                self._note(self._index.add(entry) | self._index.judge(entry))

    def _note(self, changed: Iterable[RouteEntry]) -> None:
        self._unstored |= {(entry.trigger.namespace, entry.trigger.name): None for entry in changed}

    def _row(self, name: Name) -> RouteRow | None:
        reading = self._readings.get(name[0], {}).get(name[1])
        return row_of(reading, self._entries.get(name, []), self._index.losses) if reading else None
