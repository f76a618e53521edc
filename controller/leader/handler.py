"""Turns events from the cluster into stored projections, records, routes and due work.

Until the first lists are all in, events are only stored, since a missing list would look like a deletion.
`rebuild` then works everything out from the cache. From there on each batch of events updates only what
it concerns, through the very same functions, so start-up and a late label share one path.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime

from django.db.models import Exists, Q

from controller.components.executor import EXECUTORS
from controller.config import Config
from controller.database import signals
from controller.database.db import Transaction, chunks
from controller.fission.needs import FunctionAlias, FunctionVersion, RouterIngress
from controller.fission.objects import FissionTenant, Function, HTTPTrigger, Package
from controller.fission.routes.reading import Routed
from controller.fission.workloads import OFTEN_CHANGED
from controller.kube.kinds import Availability, foreign_in, is_of_a_profile
from controller.kube.objects import ClusterRole, KubeNamespace, Owned, RoleBinding, ServiceAccount
from controller.kube.reflector import Event, ListEvent
from controller.leader import journal
from controller.leader.cache import NO_WORK, Cache, Delta
from controller.leader.echoes import Echoes
from controller.leader.fork_hint import ForkHint
from controller.leader.installation import Installation
from controller.leader.kinds import Kinds
from controller.leader.namespaces import NamespaceController
from controller.leader.notices import Notices
from controller.leader.profiles import ProfileController
from controller.leader.route_table import RouteTable
from controller.leader.services import FissionServices
from controller.lifecycle import queue, records
from controller.models import Cluster, Namespace, Phase, Priority
from controller.models.states import MANAGED
from controller.profiles.kinds import TenantProfile

ROUTED_AT_ONCE = 100
_ROUTING = {
    each.kind.name for each in (KubeNamespace, HTTPTrigger, Function, FunctionAlias, FunctionVersion, FissionTenant)
}
_WRITTEN = {each.kind.name for each in (ServiceAccount, RoleBinding, ClusterRole, FissionTenant)}


class EventHandler:
    """Its memory mirrors the database, so after a failed write it must be thrown away."""

    def __init__(self, config: Config, transaction: Transaction, hint: ForkHint | None = None) -> None:
        self.config, self.transaction = config, transaction
        self.cache, self.kinds = Cache(), Kinds()
        self.namespaces = NamespaceController(config, self.cache)
        self.installation = Installation(config, self.cache, self.kinds, hint)
        self.routes = RouteTable(self.cache, self.kinds, self.installation, self._routed)
        self.services = FissionServices(config, self.cache, self.kinds)
        self._profiles = ProfileController(config, self.cache, self.namespaces, self.kinds)
        self._echoes = Echoes()
        self.synced = False
        self.packages_version = 0  # Goes up whenever a Package may have changed.
        self._notices = Notices(config, self.cache, self.namespaces, self._stray_routes)
        self._referred_by: defaultdict[str, set[str]] = defaultdict(set)
        for namespace, data in self.cache.everything():
            self._note_references(namespace, data)

    def apply(self, events: list[Event], now: datetime) -> None:
        lists = {event.kind: event.availability for event in events if isinstance(event, ListEvent)}
        deltas = self.cache.absorb(events)
        if KubeNamespace.kind.name in lists:
            self._check_identity()
        if Package.kind.name in lists or any(delta.kind == Package.kind.name for delta in deltas):
            self.packages_version += 1
        for delta in deltas:
            self._note_references(delta.namespace, delta.data or "")

        # No round may take a kind for empty. So it is marked before its rows go, and after they have come.
        states = self.kinds.differing(lists)
        self._store_kinds({name: state for name, state in states.items() if state != Availability.WATCHED})
        deltas = self._profiles.take(self._store_what_is_only_shown(deltas))
        profiles_are_back = states.get(TenantProfile.kind.name) == Availability.WATCHED
        if self.synced and (self._profiles.has_changes or profiles_are_back):
            with self.transaction():
                if profiles_are_back:
                    self.kinds.store({TenantProfile.kind.name: Availability.WATCHED})
                self._profiles.store(now, everyone=profiles_are_back)
        homes = {delta.namespace for delta in deltas if not Owned.is_alias(delta.kind)}
        reinstalled = self.synced and bool(homes & {"", self.config.fission_namespace}) and self._detect(now)
        if self.synced and self.config.fission_namespace in homes:
            self.look_at_services(now)
        self._store(deltas, lists, now)
        self._store_kinds({name: state for name, state in states.items() if state == Availability.WATCHED})

        if not self.synced:
            return
        if reinstalled or any(not Owned.is_alias(name) for name in states):
            self._refresh_all(now)
        # While a watch was down, one of our objects may have come and gone unseen.
        relisted = any(name in _WRITTEN or Owned.is_alias(name) for name in lists)
        if states or relisted or "" in homes or any(map(self._has_no_one_tenant, deltas)):
            self._sweep(now)

    def forget_all_but(self, watched: Collection[str], now: datetime) -> None:
        """Drop the kinds of a component that was taken out. Nothing would keep their rows true."""
        if unwatched := (self.cache.kinds() | self.kinds.names()) - set(watched):
            with self.transaction():
                self.kinds.store({}, forget=unwatched)
            forgotten = self.cache.absorb([ListEvent(name, {}) for name in unwatched])
            self._store(forgotten, dict.fromkeys(unwatched, Availability.UNREADABLE), now)

    def rebuild(self, now: datetime) -> None:
        """Once the first lists are in: work everything out again. Call it until `synced`."""
        self._detect(now)
        if self.installation.undecided:
            return
        self.look_at_services(now)
        names = self._every_name()
        for chunk in chunks(names):
            with self.transaction():
                self.namespaces.sync(chunk, now)
        with self.transaction():
            self._profiles.store(now, everyone=True)
        for chunk in chunks(name for name in names if name not in self.namespaces.managed):
            with self.transaction():
                self.namespaces.reopen([name for name in chunk if self.namespaces.has_leftovers(name)], now)
        self._refresh_all(now)
        self._sweep(now)
        self.synced = True

    def detect_again(self, now: datetime) -> None:
        """For when something that the install's detection had asked for has come in."""
        if self._detect(now):
            self._refresh_all(now)

    def look_at_services(self, now: datetime) -> None:
        """Call it also as time passes, while that alone can change their state."""
        if found := self.services.look(now):
            with self.transaction():
                concerns_tenants = self.services.store(found, now)
            if concerns_tenants:
                self._sweep(now)

    def refresh(self, names: Collection[str], now: datetime) -> None:
        """Update what follows from these namespaces being served and managed, or not."""
        self._hold_served(names, now)
        self.routes.update(names)
        self._store_routes(now)
        self._notices.sync(names)

    def look_at_echoes(self, now: datetime) -> None:
        if tampered := self._echoes.others():
            with self.transaction():
                self._profiles.make_due(tampered, now)

    def look_at_unlabelled(self, now: datetime) -> None:
        self._notices.look_for_faults(now, self.transaction)

    def catch_up_on_routes(self, now: datetime) -> None:
        self.routes.catch_up()
        with self.transaction():
            self._store_routes(now)

    def make_due(self, names: Iterable[str], now: datetime, priority: Priority, *only: Q) -> None:
        for chunk in chunks(name for name in names if name in self.namespaces.managed):
            records.request_all(Namespace.objects.filter(*only, name__in=chunk, phase__in=MANAGED), now, priority)

    def _store(self, deltas: list[Delta], listed: Mapping[str, Availability], now: datetime) -> None:
        """An object and the work that it causes share a transaction, so a crash loses neither."""
        priority = queue.priority_for({delta.namespace for delta in deltas})
        for chunk in chunks(deltas):
            with self.transaction():
                self.cache.store(chunk)
                journal.record(chunk, listed, self.cache, now)
                self._make_affected_due(chunk, now, priority)
                if self.synced:
                    self._derive(chunk, listed, now)

    def _store_what_is_only_shown(self, deltas: list[Delta]) -> list[Delta]:
        """Returns the others."""
        for chunk in chunks(delta for delta in deltas if delta.kind in NO_WORK):
            with self.transaction():
                self.cache.store(chunk)
                shown = Namespace.objects.filter(name__in={delta.namespace for delta in chunk}, gone=False)
                if hints := [signals.Hint(*row) for row in shown.values_list("uid", "name", "phase")]:
                    signals.tell_browsers(hints)
        return [delta for delta in deltas if delta.kind not in NO_WORK]

    def _store_kinds(self, states: dict[str, Availability]) -> None:
        if states:
            with self.transaction():
                self.kinds.store(states)

    def _derive(self, deltas: list[Delta], listed: Collection[str], now: datetime) -> None:
        changed = [delta.name for delta in deltas if delta.kind == KubeNamespace.kind.name]
        self.namespaces.sync(changed, now)
        self._profiles.review(changed, now)
        # A component may leave objects behind on purpose, so finding them in a list reopens nothing.
        late = set()
        for delta in deltas:
            if not (delta.ours_added and delta.namespace) or delta.namespace in self.namespaces.managed:
                continue
            if is_of_a_profile(delta.data):
                if self.namespaces.has_leftovers(delta.namespace):
                    late.add(delta.namespace)
            elif not (Owned.is_alias(delta.kind) and delta.kind in listed):
                late.add(delta.namespace)
        self.namespaces.reopen(late, now)
        routing = {delta.namespace for delta in deltas if delta.kind in _ROUTING}
        self.refresh(routing, now)
        homes = {delta.namespace for delta in deltas}
        self._notices.sync(homes - routing - {""})
        self._notices.suspect(self._tenants_in(homes) - homes)

    def _make_affected_due(self, deltas: list[Delta], now: datetime, priority: Priority) -> None:
        """The round that created an object has already judged it, so its echo needs no other.

        Where nsdash may not write, such an object is no echo: a person has put it back.
        """
        deltas = [delta for delta in deltas if not self._echoes.take(delta)]
        # Workloads change most often, and of our components only the executors read them. A user's need not say.
        if not self.config.components:
            homes = {delta.namespace for delta in deltas if delta.kind in OFTEN_CHANGED}
            self.namespaces.make_parts_due(self._tenants_in(homes), EXECUTORS, now, priority)
            deltas = [delta for delta in deltas if delta.kind not in OFTEN_CHANGED]
        changed = self._tenants_in({delta.namespace for delta in deltas if not delta.is_echo})
        if ingresses := {delta.name for delta in deltas if delta.kind == RouterIngress.kind.name}:
            changed.update(self.cache.namespaces_with(HTTPTrigger, ingresses))
        self.make_due(changed, now, priority)
        if echoed := self._tenants_in({delta.namespace for delta in deltas}) - changed:
            all_blocked = Exists(Cluster.objects.filter(Q(paused=True) | Q(observe=True)))
            self.make_due(echoed, now, priority, Q(paused=True) | Q(phase=Phase.LEAVING) | Q(all_blocked))

    def _has_no_one_tenant(self, delta: Delta) -> bool:
        """A component's object outside every tenant was edited or deleted, and any of them may want it."""
        return Owned.is_alias(delta.kind) and not delta.is_echo and delta.namespace not in self.namespaces.recorded

    def _tenants_in(self, homes: set[str]) -> set[str]:
        """Those that a change in these namespaces concerns."""
        tenants = set(homes)
        if homes & self.installation.current.homes(self.config, "default"):
            tenants.add("default")
        for home in list(tenants):
            tenants |= self._referred_by.get(home, set())
        return tenants

    def _note_references(self, namespace: str, data: str) -> None:
        for other in foreign_in(data):
            self._referred_by[other].add(namespace)

    def _detect(self, now: datetime) -> bool:
        """Look at Fission's install again. True if it changed."""
        changed = self.installation.look()
        if changed:
            with self.transaction():
                self.installation.store(*changed, now)
        return changed is not None

    def _refresh_all(self, now: datetime) -> None:
        for names in chunks(self.cache.namespaces(HTTPTrigger), ROUTED_AT_ONCE):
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
        names = {*self.cache.namespaces(), *self.namespaces.recorded, *self._notices.stored, *self.config.listed}
        return sorted(names)

    def _routed(self, name: str) -> Routed:
        if not self.cache.has(HTTPTrigger, name):
            return Routed.NONE
        install = self.installation.current
        served = install.serves(self.cache.namespace(name), self.cache.all(FissionTenant, name))
        return Routed.of(install, served, if_unknown=name in self.namespaces.managed)

    def _stray_routes(self, name: str) -> int:
        """How many routes the router has for this namespace although Fission does not serve it."""
        return self.routes.live_in(name) if self._routed(name) == Routed.THOSE_SEEN else 0

    def _store_routes(self, now: datetime) -> bool:
        """False if there was nothing to store."""
        names = self.routes.store_some()
        self.make_due(names, now, queue.priority_for(names))
        if unmanaged := names - self.namespaces.managed:
            self._notices.sync(unmanaged)
            signals.tell_browsers()
        return bool(names)

    def _hold_served(self, names: Iterable[str], now: datetime) -> None:
        reasons = {name: self.installation.still_served(name) for name in self.namespaces.leaving.intersection(names)}
        self.namespaces.hold_while_served(reasons, now)

    def _sweep(self, now: datetime) -> None:
        self._notices.suspect(self._notices.stored)
        with self.transaction():
            records.sweep(now)

    def _check_identity(self) -> None:
        system = self.cache.namespace("kube-system")
        if system is None:
            raise LookupError("The list of namespaces lacks kube-system, so it cannot be complete")
        with self.transaction():
            Cluster.load().check_identity(system.uid)
            Cluster.objects.update(uid=system.uid)
