"""Turns changes in the cluster into stored projections, records and due work."""

from collections.abc import Callable, Collection, Iterable
from contextlib import AbstractContextManager
from datetime import datetime

from controller.config import Config
from controller.db import chunks
from controller.errors import StartupError
from controller.kube.watch import Changed, Listed
from controller.lifecycle import records
from controller.lifecycle.mirror import Delta, Mirror
from controller.lifecycle.notices import Notices
from controller.lifecycle.registry import Registry
from controller.models import Cluster, Namespace, Phase, Priority
from controller.models.states import MANAGED
from controller.streams import OWNED

Transaction = Callable[[], AbstractContextManager[None]]

MANY = 100


def check_identity(cluster: Cluster, uid: str) -> None:
    if cluster.uid and cluster.uid != uid:
        raise StartupError(
            f"This database belongs to another cluster (kube-system has UID {uid}, not {cluster.uid} as at "
            f"{cluster.server}). Check the kubeconfig, or use a new NSDASH_DATA_DIR or database."
        )


class Tracker:
    """Its memory mirrors the database, so after a failed write it must be thrown away."""

    def __init__(self, config: Config, transaction: Transaction) -> None:
        self.config, self.transaction = config, transaction
        self.mirror = Mirror()
        self.registry = Registry(config, self.mirror)
        self.synced = False
        self._notices = Notices(config, self.mirror, self.registry)

    def apply(self, events: list[Listed | Changed], now: datetime) -> None:
        relisted = {event.kind for event in events if isinstance(event, Listed)}
        deltas = self.mirror.absorb(events)
        if "Namespace" in relisted:
            self._check_identity()
        priority = Priority.CHANGE if len({delta.namespace for delta in deltas}) <= MANY else Priority.FLEET
        # An object and the work that it causes share a transaction, so a crash loses neither.
        for chunk in chunks(deltas):
            with self.transaction():
                self.mirror.store(chunk)
                self._make_due(self._affected(chunk), now, priority)
                if self.synced:
                    self._derive(chunk, now)
        # While a watch was down, one of our objects may have come and gone unseen.
        if self.synced and (relisted & OWNED.keys() or any(not delta.namespace for delta in deltas)):
            self._sweep(now)

    def rebuild(self, now: datetime) -> None:
        """Once the first lists are in: work everything out again, whatever changed meanwhile."""
        names = {
            *self.mirror.namespaces(),
            *self.registry.recorded,
            *self._notices.stored,
            *self.config.listed,
        }
        for chunk in chunks(sorted(names)):
            with self.transaction():
                self.registry.sync(chunk, now)
        for chunk in chunks(sorted(names)):
            with self.transaction():
                self.registry.reopen(chunk, now)
                self._notices.sync(chunk)
        self._sweep(now)
        self.synced = True

    def refresh(self, names: Collection[str], now: datetime) -> None:
        """Update what follows from these namespaces' objects and records."""
        self._notices.sync(names)

    def _derive(self, deltas: list[Delta], now: datetime) -> None:
        self.registry.sync([delta.name for delta in deltas if delta.kind == "Namespace"], now)
        self.registry.reopen({delta.namespace for delta in deltas if delta.ours_added and delta.namespace}, now)
        self.refresh({delta.namespace for delta in deltas} - {""}, now)

    def _affected(self, deltas: list[Delta]) -> set[str]:
        # The round that created an account or a binding has already judged it.
        homes = {d.namespace for d in deltas if not (d.ours_added and d.kind in ("ServiceAccount", "RoleBinding"))}
        return {tenant for home in homes for tenant in self.config.tenants_of(home)}

    def _make_due(self, names: Iterable[str], now: datetime, priority: Priority) -> None:
        for chunk in chunks(name for name in names if name in self.registry.managed):
            records.mark_due(Namespace.objects.filter(name__in=chunk, phase__in=MANAGED), now, priority)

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
