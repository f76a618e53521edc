"""Turns changes in the cluster into stored projections, records, routes and due work."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from contextlib import AbstractContextManager
from dataclasses import asdict
from datetime import datetime

import orjson

from controller import signals
from controller.config import TRACK_ONLY, Config
from controller.db import chunks
from controller.errors import StartupError
from controller.fission.install import UNKNOWN, YES, Install, detect
from controller.kube.watch import Changed, Listed
from controller.lifecycle import records
from controller.lifecycle.mirror import Delta, Mirror
from controller.lifecycle.notices import Notices
from controller.lifecycle.registry import Registry
from controller.lifecycle.route_table import Name, Routed, RouteTable
from controller.models import Cluster, Event, Namespace, Phase, Priority
from controller.models.states import MANAGED
from controller.streams import OWNED

Transaction = Callable[[], AbstractContextManager[None]]

MANY = 100
_ROUTING = ("Namespace", "HTTPTrigger", "Function", "FissionTenant")
_FOREIGN = '"foreign":'


def check_identity(cluster: Cluster, uid: str) -> None:
    if cluster.uid and cluster.uid != uid:
        raise StartupError(
            f"This database belongs to another cluster (kube-system has UID {uid}, not {cluster.uid} as at "
            f"{cluster.server}). Check the kubeconfig, or use a new NSDASH_DATA_DIR or database."
        )


class Tracker:
    """Its memory mirrors the database, so after a failed write it must be thrown away."""

    def __init__(self, config: Config, transaction: Transaction, is_fork: Callable[[], bool] = lambda: False) -> None:
        self.config, self.transaction = config, transaction
        self.mirror = Mirror()
        self.registry = Registry(config, self.mirror)
        self.synced = False
        self.packages_version = 0
        self._is_fork = is_fork
        self._install = Install(**Cluster.load().install)
        self._routes = RouteTable(self.mirror)
        self._notices = Notices(config, self.mirror, self.registry, self._stray_routes)
        self._referred_by: defaultdict[str, set[str]] = defaultdict(set)
        for kind in ("Function", "Package"):
            self._note_references(self.mirror.containing(kind, _FOREIGN))

    def apply(self, events: list[Listed | Changed], now: datetime) -> None:
        relisted = {event.kind for event in events if isinstance(event, Listed)}
        deltas = self.mirror.absorb(events)
        if "Namespace" in relisted:
            self._check_identity()
        self._note_references(
            d.data for d in deltas if d.kind in ("Function", "Package") and d.data and _FOREIGN in d.data
        )
        self.packages_version += "Package" in relisted or any(delta.kind == "Package" for delta in deltas)
        homes = {delta.namespace for delta in deltas}
        reinstalled = self.synced and homes & {"", self.config.fission_namespace} and self._detect(now)
        # An object and the work that it causes share a transaction, so a crash loses neither.
        for chunk in chunks(deltas):
            with self.transaction():
                self.mirror.store(chunk)
                self.make_due(self._affected(chunk), now, Priority.CHANGE if len(homes) <= MANY else Priority.FLEET)
                if self.synced:
                    self._derive(chunk, now)
        if reinstalled:
            self._refresh_all(now)
        # While a watch was down, one of our objects may have come and gone unseen.
        if self.synced and (relisted & OWNED.keys() or "" in homes):
            self._sweep(now)

    def rebuild(self, now: datetime) -> None:
        """Once the first lists are in: work everything out again, whatever changed meanwhile."""
        names = self._every_name()
        self._detect(now)
        for chunk in chunks(names):
            with self.transaction():
                self.registry.sync(chunk, now)
        for chunk in chunks(names):
            with self.transaction():
                self.registry.reopen(chunk, now)
        self._refresh_all(now)
        self._sweep(now)
        self.synced = True

    def refresh(self, names: Collection[str], now: datetime) -> None:
        """Update what follows from these namespaces being served and managed, or not."""
        self._hold_served(names, now)
        self._store_routes(list(self._routes.update({name: self._routed(name) for name in names})), now)
        self._notices.sync(names)

    def make_due(self, names: Iterable[str], now: datetime, priority: Priority) -> None:
        for chunk in chunks(name for name in names if name in self.registry.managed):
            records.mark_due(Namespace.objects.filter(name__in=chunk, phase__in=MANAGED), now, priority)

    def _derive(self, deltas: list[Delta], now: datetime) -> None:
        self.registry.sync([delta.name for delta in deltas if delta.kind == "Namespace"], now)
        self.registry.reopen({delta.namespace for delta in deltas if delta.ours_added and delta.namespace}, now)
        routing = {delta.namespace for delta in deltas if delta.kind in _ROUTING}
        self.refresh(routing, now)
        self._notices.sync({delta.namespace for delta in deltas} - routing - {""})

    def _affected(self, deltas: list[Delta]) -> set[str]:
        # The round that created an account or a binding has already judged it.
        homes = {d.namespace for d in deltas if not (d.echo and d.kind in ("ServiceAccount", "RoleBinding"))}
        if homes & self._install.homes(self.config, "default"):
            homes.add("default")
        return homes.union(*(self._referred_by[home] for home in homes if home in self._referred_by))

    def _note_references(self, projections: Iterable[str]) -> None:
        for seen in map(orjson.loads, projections):
            for namespace in seen["foreign"]:
                self._referred_by[namespace].add(seen["namespace"])

    def _detect(self, now: datetime) -> bool:
        """Look at Fission's install again. True if it changed."""
        mirror, home = self.mirror, self.config.fission_namespace
        subjects = [subject for binding in mirror.all("ClusterRoleBinding", "") for subject in binding["subjects"]]
        bound = any(subject.get("name") == "fission-executor" for subject in subjects)
        deployments, accounts = mirror.all("FissionService", home), mirror.names("ServiceAccount", home)
        old, new = self._install, detect(self.config, deployments, accounts, lambda: bound and self._is_fork())
        if new == old:
            return False
        self._install = new
        with self.transaction():
            Cluster.objects.update(install=asdict(new))
            if (new.found, new.mode, new.version) != (old.found, old.mode, old.version):
                message = f"Fission {new.version} runs in {new.mode} mode." if new.found else "Fission was not found."
                Event.new(None, now, "FissionDetected", message).save()
            records.mark_due(Namespace.objects.filter(phase__in=MANAGED), now, Priority.FLEET)
            signals.tell_browsers()
        return True

    def _refresh_all(self, now: datetime) -> None:
        changed = self._routes.update({name: self._routed(name) for name in self.mirror.namespaces("HTTPTrigger")})
        for chunk in chunks(changed if self.synced else self._routes.unlike_stored(changed)):
            with self.transaction():
                self._store_routes(chunk, now)
        for names in chunks(list(self.registry.leaving)):
            with self.transaction():
                self._hold_served(names, now)
        for names in chunks(self._every_name()):
            with self.transaction():
                self._notices.sync(names)

    def _every_name(self) -> list[str]:
        return sorted({*self.mirror.namespaces(), *self.registry.recorded, *self._notices.stored, *self.config.listed})

    def _routed(self, name: str) -> Routed:
        if not self.mirror.has("HTTPTrigger", name):
            return Routed.NONE
        served = self._install.serves(self.mirror.namespace(name), self.mirror.all("FissionTenant", name))
        if served == YES or (served == UNKNOWN and name in self.registry.managed):
            return Routed.ALL
        return Routed.THOSE_SEEN if self._install.has_tenants else Routed.NONE

    def _stray_routes(self, name: str) -> int:
        """How many routes the router has for this namespace although Fission does not serve it."""
        return self._routes.live_in(name) if self._routed(name) == Routed.THOSE_SEEN else 0

    def _store_routes(self, changed: list[Name], now: datetime) -> None:
        if changed:
            self._routes.store(changed)
            names = {namespace for namespace, _ in changed}
            self.make_due(names, now, Priority.CHANGE if len(names) <= MANY else Priority.FLEET)
            if names - self.registry.managed:
                signals.tell_browsers()

    def _hold_served(self, names: Iterable[str], now: datetime) -> None:
        reasons = {}
        for name in self.registry.leaving.intersection(names):
            seen, tenants = self.mirror.namespace(name), self.mirror.all("FissionTenant", name)
            functions = len(self.mirror.names("Function", name))
            deletes = self.config.removal_strategy != TRACK_ONLY
            reasons[name] = (
                self._install.still_served(self.config, seen, tenants, functions) if seen and deletes else ""
            )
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
