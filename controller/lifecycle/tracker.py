"""Turns changes in the cluster into stored projections, records, routes and due work."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from contextlib import AbstractContextManager
from datetime import datetime

import orjson
from django.db.models import Exists, Q

from controller import signals
from controller.config import Config
from controller.db import chunks
from controller.errors import StartupError
from controller.fission.install import UNKNOWN, YES
from controller.fission.routes.reading import Routed
from controller.kube.watch import Changed, Listed
from controller.lifecycle import records
from controller.lifecycle.fork_hint import ForkHint
from controller.lifecycle.installation import Installation
from controller.lifecycle.mirror import Delta, Mirror
from controller.lifecycle.notices import Notices
from controller.lifecycle.registry import Registry
from controller.lifecycle.route_table import RouteTable
from controller.models import Cluster, Namespace, Phase, Priority
from controller.models.states import MANAGED
from controller.streams import OWNED

Transaction = Callable[[], AbstractContextManager[None]]

MANY = 100
_ROUTING = ("Namespace", "HTTPTrigger", "Function", "FissionTenant")
_ECHOED = ("ServiceAccount", "RoleBinding")
_FOREIGN = '"foreign":'


def check_identity(cluster: Cluster, uid: str) -> None:
    if cluster.uid and cluster.uid != uid:
        raise StartupError(
            f"This database belongs to another cluster (kube-system has UID {uid}, not {cluster.uid} as at "
            f"{cluster.server}). Check the kubeconfig, or use a new NSDASH_DATA_DIR or database."
        )


class Tracker:
    """Its memory mirrors the database, so after a failed write it must be thrown away."""

    def __init__(self, config: Config, transaction: Transaction, hint: ForkHint | None = None) -> None:
        self.config, self.transaction = config, transaction
        self.mirror = Mirror()
        self.registry = Registry(config, self.mirror)
        self.installation = Installation(config, self.mirror, hint)
        self.routes = RouteTable(self.mirror, self._routed)
        self.synced = False
        self.packages_version = 0
        self._notices = Notices(config, self.mirror, self.registry, self._stray_routes)
        self._referred_by: defaultdict[str, set[str]] = defaultdict(set)
        for kind in ("Function", "Package"):
            self._note_references(self.mirror.containing(kind, _FOREIGN))

    def apply(self, events: list[Listed | Changed], now: datetime) -> None:
        lists = {event.kind: event.absent for event in events if isinstance(event, Listed)}
        absent = self.installation.absent_kinds
        self.installation.absent_kinds = (absent - lists.keys()) | {kind for kind in lists if lists[kind]}
        deltas = self.mirror.absorb(events)
        if "Namespace" in lists:
            self._check_identity()
        self._note_references(
            d.data for d in deltas if d.kind in ("Function", "Package") and d.data and _FOREIGN in d.data
        )
        self.packages_version += "Package" in lists or any(delta.kind == "Package" for delta in deltas)
        homes = {delta.namespace for delta in deltas}
        reinstalled = self.synced and homes & {"", self.config.fission_namespace} and self._detect(now)
        # An object and the work that it causes share a transaction, so a crash loses neither.
        for chunk in chunks(deltas):
            with self.transaction():
                self.mirror.store(chunk)
                self._make_affected_due(chunk, now, Priority.CHANGE if len(homes) <= MANY else Priority.FLEET)
                if self.synced:
                    self._derive(chunk, now)
        if reinstalled or (self.synced and absent != self.installation.absent_kinds):
            self._refresh_all(now)
        # While a watch was down, one of our objects may have come and gone unseen.
        if self.synced and (lists.keys() & OWNED.keys() or "" in homes):
            self._sweep(now)

    def rebuild(self, now: datetime) -> None:
        """Once the first lists are in: work everything out again. Call it until `synced`."""
        self._detect(now)
        if self.installation.undecided:
            return
        names = self._every_name()
        for chunk in chunks(names):
            with self.transaction():
                self.registry.sync(chunk, now)
        for chunk in chunks(names):
            with self.transaction():
                self.registry.reopen(chunk, now)
        self._refresh_all(now)
        self._sweep(now)
        self.synced = True

    def detect_again(self, now: datetime) -> None:
        """For when something that the install's detection had asked for has come in."""
        if self._detect(now):
            self._refresh_all(now)

    def refresh(self, names: Collection[str], now: datetime) -> None:
        """Update what follows from these namespaces being served and managed, or not."""
        self._hold_served(names, now)
        self.routes.update(names)
        self._store_routes(now)
        self._notices.sync(names)

    def catch_up_on_routes(self, now: datetime) -> None:
        self.routes.catch_up()
        with self.transaction():
            self._store_routes(now)

    def make_due(self, names: Iterable[str], now: datetime, priority: Priority, *only: Q) -> None:
        for chunk in chunks(name for name in names if name in self.registry.managed):
            records.mark_due(Namespace.objects.filter(*only, name__in=chunk, phase__in=MANAGED), now, priority)

    def _derive(self, deltas: list[Delta], now: datetime) -> None:
        self.registry.sync([delta.name for delta in deltas if delta.kind == "Namespace"], now)
        self.registry.reopen({delta.namespace for delta in deltas if delta.ours_added and delta.namespace}, now)
        routing = {delta.namespace for delta in deltas if delta.kind in _ROUTING}
        self.refresh(routing, now)
        self._notices.sync({delta.namespace for delta in deltas} - routing - {""})

    def _make_affected_due(self, deltas: list[Delta], now: datetime, priority: Priority) -> None:
        """The round that created an account or a binding has already judged it, so its echo needs no other.

        Where nsdash may not write, such an object is no echo: a person has put it back.
        """
        changed = self._tenants_in({d.namespace for d in deltas if not (d.echo and d.kind in _ECHOED)})
        self.make_due(changed, now, priority)
        if echoed := self._tenants_in({delta.namespace for delta in deltas}) - changed:
            all_blocked = Exists(Cluster.objects.filter(Q(paused=True) | Q(observe=True)))
            self.make_due(echoed, now, priority, Q(paused=True) | Q(phase=Phase.LEAVING) | Q(all_blocked))

    def _tenants_in(self, homes: set[str]) -> set[str]:
        """Those that a change in these namespaces concerns."""
        if homes & self.installation.current.homes(self.config, "default"):
            homes = homes | {"default"}
        return homes.union(*(self._referred_by[home] for home in homes if home in self._referred_by))

    def _note_references(self, projections: Iterable[str]) -> None:
        for seen in map(orjson.loads, projections):
            for namespace in seen["foreign"]:
                self._referred_by[namespace].add(seen["namespace"])

    def _detect(self, now: datetime) -> bool:
        """Look at Fission's install again. True if it changed."""
        if changed := self.installation.look():
            with self.transaction():
                self.installation.store(*changed, now)
        return changed is not None

    def _refresh_all(self, now: datetime) -> None:
        for names in chunks(self.mirror.namespaces("HTTPTrigger"), MANY):
            with self.transaction():  # It renews the lease.
                self.routes.update(names)
        if not self.synced:
            self.routes.compare_with_stored()
        stored = True
        while stored:
            with self.transaction():
                stored = self._store_routes(now)
        for names in chunks(self._every_name()):
            with self.transaction():
                self._hold_served(names, now)
                self._notices.sync(names)

    def _every_name(self) -> list[str]:
        return sorted({*self.mirror.namespaces(), *self.registry.recorded, *self._notices.stored, *self.config.listed})

    def _routed(self, name: str) -> Routed:
        if not self.mirror.has("HTTPTrigger", name):
            return Routed.NONE
        install = self.installation.current
        served = install.serves(self.mirror.namespace(name), self.mirror.all("FissionTenant", name))
        if served == YES or (served == UNKNOWN and name in self.registry.managed):
            return Routed.ALL
        return Routed.THOSE_SEEN if install.has_tenants else Routed.NONE

    def _stray_routes(self, name: str) -> int:
        """How many routes the router has for this namespace although Fission does not serve it."""
        return self.routes.live_in(name) if self._routed(name) == Routed.THOSE_SEEN else 0

    def _store_routes(self, now: datetime) -> bool:
        """False if there was nothing to store."""
        names = self.routes.store_some()
        self.make_due(names, now, Priority.CHANGE if len(names) <= MANY else Priority.FLEET)
        if unmanaged := names - self.registry.managed:
            self._notices.sync(unmanaged)
            signals.tell_browsers()
        return bool(names)

    def _hold_served(self, names: Iterable[str], now: datetime) -> None:
        reasons = {name: self.installation.still_served(name) for name in self.registry.leaving.intersection(names)}
        self.registry.hold_while_served(reasons, now)

    def _sweep(self, now: datetime) -> None:
        with self.transaction():
            records.mark_due(Namespace.objects.exclude(phase=Phase.REMOVED), now, Priority.SWEEP)

    def _check_identity(self) -> None:
        system = self.mirror.namespace("kube-system")
        if system is None:
            raise LookupError("The list of namespaces lacks kube-system, so it cannot be complete")
        with self.transaction():
            check_identity(Cluster.load(), system["uid"])
            Cluster.objects.update(uid=system["uid"])
