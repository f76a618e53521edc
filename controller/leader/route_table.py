"""Keeps the route index and its stored copy in line with the cluster's triggers.

This runs on the leader's thread, which every tenant depends on. One tenant's triggers can cause almost any amount of
work, because its routes may all overlap each other and every other tenant's. So the work is done in small steps, and
each namespace gets a time slice of `TIME_SLICE` seconds.

An ordinary change finishes in its first slice, and is stored in the same transaction as the trigger. A namespace that
needs longer joins the backlog. Between its other duties the leader calls `catch_up`, which serves the backlog
round-robin, so one large tenant cannot stall the others.

Times here are the thread's own CPU time, so a busy machine does not put a namespace in the backlog.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from itertools import islice
from time import thread_time
from typing import TypeVar

from django.db.models import F

from controller.database.db import upsert
from controller.fission.objects import FissionTenant, Function, HTTPTrigger
from controller.fission.routes.entries import RouteEntry
from controller.fission.routes.index import RouteIndex
from controller.fission.routes.parsing import ParsedRoute, Routed, read
from controller.fission.routes.rows import RouteRow
from controller.fission.routes.table import row_of
from controller.fission.routes.targets import Targets
from controller.fission.versions import FunctionAlias, FunctionVersion
from controller.kube.kinds import Availability, KubeObject
from controller.leader.cache import Cache
from controller.leader.installation import Installation
from controller.leader.kinds import Kinds
from controller.leader.namespaces import NamespaceController
from controller.models import Route, TakenRoute
from controller.models.cache import ROUTE_FIELDS

TIME_SLICE = 0.02
UPDATE_BUDGET = 0.3  # Seconds for all the time slices of one `update`.
ROWS_AT_ONCE = 500

Name = tuple[str, str]
T = TypeVar("T", bound=KubeObject)


class RouteTable:
    def __init__(self, cache: Cache, kinds: Kinds, installation: Installation, namespaces: NamespaceController) -> None:
        self._cache, self._kinds, self._installation, self._namespaces = cache, kinds, installation, namespaces
        self._index = RouteIndex()
        self._parsed: dict[str, dict[str, ParsedRoute]] = {}
        self._entries: dict[Name, list[RouteEntry]] = {}  # The index's entries, by trigger.
        self._to_read: set[str] = set()
        self._being_read: dict[str, Iterator[bool]] = {}
        self._backlog: dict[str, None] = {}  # Namespaces with work left, in the order of their next slices.
        self._unstored: dict[Name, None] = {}  # Triggers whose rows must be stored, oldest first.
        # Stored rows that cannot be checked yet, by the namespace that must be read first.
        self._awaiting: defaultdict[str, list[Name]] = defaultdict(list)

    @property
    def has_backlog(self) -> bool:
        return bool(self._backlog or self._index.unjudged or self._unstored)

    def update(self, namespaces: Collection[str]) -> None:
        """Read these namespaces' triggers again, for at most one time slice each."""
        concerned = [name for name in namespaces if name in self._parsed or self._cache.has(HTTPTrigger, name)]
        self._to_read.update(concerned)
        deadline = thread_time() + UPDATE_BUDGET
        self._run_first_slices(concerned, deadline)
        self._run_first_slices(list(self._index.unjudged), deadline)  # Namespaces whose routes these affect.

    def catch_up(self) -> None:
        """Spend one time slice on the backlog."""
        self._backlog |= dict.fromkeys(self._index.unjudged)
        deadline = thread_time() + TIME_SLICE
        while self._backlog and thread_time() < deadline:
            self._run_slice(next(iter(self._backlog)), deadline)

    def stray_routes(self, namespace: str) -> int:
        """How many routes the router has for this namespace although Fission does not serve it."""
        if self._routed(namespace) != Routed.THOSE_SEEN:
            return 0
        return sum(parsed.live for parsed in self._parsed.get(namespace, {}).values())

    def compare_with_stored(self) -> None:
        """After a restart, queue only the rows that differ. Rows that depend on the backlog wait for it."""
        for values in Route.objects.values_list(*ROUTE_FIELDS).iterator(2000):
            stored = RouteRow(*values)
            name = (stored.namespace, stored.trigger)
            if unread := [each for each in (stored.namespace, stored.winner_namespace) if each in self._backlog]:
                self._unstored.pop(name, None)
                self._awaiting[unread[0]].append(name)
            elif self._row(name) == stored:
                self._unstored.pop(name, None)
            else:
                self._unstored[name] = None

    def store_some(self, now: datetime) -> set[str]:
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
        upsert(_taken_from_others(rows, now), "namespace", "trigger")
        upsert(rows, "namespace", "trigger")
        for namespace, triggers in gone.items():
            Route.objects.filter(namespace=namespace, trigger__in=triggers).delete()
        return {namespace for namespace, _ in names}

    def _run_first_slices(self, namespaces: Iterable[str], deadline: float) -> None:
        for namespace in namespaces:
            if namespace not in self._backlog:
                self._run_slice(namespace, deadline)

    def _run_slice(self, namespace: str, deadline: float) -> None:
        self._backlog.pop(namespace, None)
        deadline = min(deadline, thread_time() + TIME_SLICE)
        while thread_time() < deadline:
            if not self._step(namespace):
                return
        self._backlog[namespace] = None

    def _step(self, namespace: str) -> bool:
        """Judge one of the namespace's routes and read one of its triggers. Returns False if there is no work.

        Other tenants' changes can keep adding routes to judge, so reading does not wait for the judging to end.
        """
        judging = namespace in self._index.unjudged
        if judging:
            self._mark_unstored(self._index.judge_one(namespace))
        if namespace in self._being_read:
            if not next(self._being_read[namespace], False):
                del self._being_read[namespace]
                self._unstored |= dict.fromkeys(self._awaiting.pop(namespace, ()))
        elif namespace in self._to_read:
            # Reading is never restarted, or a namespace that keeps changing would never finish.
            self._to_read.remove(namespace)
            self._being_read[namespace] = self._read(namespace)
        else:
            self._unstored |= dict.fromkeys(self._awaiting.pop(namespace, ()))
            return judging
        return True

    def _read(self, namespace: str) -> Iterator[bool]:
        """Read the namespace's triggers into the index, yielding after each so that the caller can pause."""
        triggers, targets = self._cache.all(HTTPTrigger, namespace), self._targets(namespace)
        routed, parsed_routes = self._routed(namespace), self._parsed.setdefault(namespace, {})
        for name in parsed_routes.keys() - {each.name for each in triggers}:
            del parsed_routes[name]
            self._reindex((namespace, name), None)
            yield True
        for parsed in read(triggers, targets, self._installation.current, routed, parsed_routes):
            name = parsed.trigger.name
            if parsed_routes.get(name) != parsed:
                parsed_routes[name] = parsed
                self._reindex((namespace, name), parsed)
            yield True
        if not parsed_routes:
            del self._parsed[namespace]

    def _routed(self, namespace: str) -> Routed:
        if not self._cache.has(HTTPTrigger, namespace):
            return Routed.NONE
        install = self._installation.current
        served = install.serves(self._cache.namespace(namespace), self._cache.all(FissionTenant, namespace))
        return Routed.of(install, served, if_unknown=namespace in self._namespaces.managed)

    def _targets(self, namespace: str) -> Targets:
        def if_readable(kind: type[T]) -> list[T] | None:
            return None if self._kinds.state(kind) == Availability.UNREADABLE else self._cache.all(kind, namespace)

        return Targets(
            set(self._cache.names(Function, namespace)), if_readable(FunctionVersion), if_readable(FunctionAlias)
        )

    def _reindex(self, name: Name, parsed: ParsedRoute | None) -> None:
        self._unstored[name] = None
        for entry in self._entries.pop(name, ()):
            self._mark_unstored(self._index.remove(entry))
        if parsed and parsed.live and parsed.checked:
            self._entries[name] = parsed.trigger.entries()
            for entry in self._entries[name]:
                entry.pattern.verify()  # Now, so that no other tenant's route has to compile it.
                self._mark_unstored(self._index.add(entry) | self._index.judge(entry))

    def _mark_unstored(self, changed: Iterable[RouteEntry]) -> None:
        self._unstored |= {(entry.trigger.namespace, entry.trigger.name): None for entry in changed}

    def _row(self, name: Name) -> RouteRow | None:
        parsed = self._parsed.get(name[0], {}).get(name[1])
        return row_of(parsed, self._entries.get(name, []), self._index.losses) if parsed else None


def _taken_from_others(rows: list[Route], now: datetime) -> list[TakenRoute]:
    """The routes that are unchanged, and no longer lose to another tenant. Call it before the rows are stored."""
    winning = {
        (row.namespace, row.trigger): row for row in rows if row.live and row.winner_namespace in ("", row.namespace)
    }
    if not winning:
        return []
    stored = Route.objects.filter(
        namespace__in={name[0] for name in winning}, trigger__in={name[1] for name in winning}
    )
    return [
        TakenRoute(
            namespace=old.namespace,
            trigger=old.trigger,
            from_namespace=old.winner_namespace,
            at=now,
        )
        for old in stored.exclude(winner_namespace__in=("", F("namespace")))
        if (new := winning.get((old.namespace, old.trigger))) and _requests(new) == _requests(old)
    ]


def _requests(route: Route) -> tuple[object, ...]:
    return route.host, route.path, route.prefix, list(route.methods)
