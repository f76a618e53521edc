"""Stores the events from the cluster, and passes each change on to the controllers that it concerns.

Until the first lists are all in, events are only stored, since a missing list would look like a deletion.
`rebuild` then works everything out from the cache. From there on each batch of events updates only what
it concerns, through the very same controllers, so start-up and a late label share one path.
"""

from collections.abc import Collection, Mapping
from datetime import datetime

from controller.database import signals
from controller.database.db import chunks
from controller.fission.objects import FissionTenant, Function, HTTPTrigger
from controller.fission.versions import FunctionAlias, FunctionVersion
from controller.kube.kinds import Availability
from controller.kube.objects import ClusterRole, KubeNamespace, Owned, RoleBinding, ServiceAccount
from controller.kube.reflector import ListEvent, WatchEvent
from controller.leader import tenant_changes
from controller.leader.cache import Delta
from controller.leader.controllers import Controllers
from controller.leader.due_work import NOT_JUDGED
from controller.lifecycle import queue, records
from controller.models import Cluster, Namespace
from controller.profiles.kinds import TenantProfile

Lists = Mapping[str, Availability]  # The kinds that a batch of events has a whole list of.

_ROUTING = {
    each.kind.name for each in (KubeNamespace, HTTPTrigger, Function, FunctionAlias, FunctionVersion, FissionTenant)
}
_BUILT_IN_WRITES = {each.kind.name for each in (ServiceAccount, RoleBinding, ClusterRole, FissionTenant)}


class EventHandler:
    def __init__(self, controllers: Controllers) -> None:
        self.synced = False
        self._controllers, self._config, self._transaction = controllers, controllers.config, controllers.transaction

    def apply(self, events: list[WatchEvent], now: datetime) -> None:
        controllers = self._controllers
        lists = {event.kind: event.availability for event in events if isinstance(event, ListEvent)}
        deltas = controllers.cache.apply(events)
        if KubeNamespace.kind.name in lists:
            self._check_cluster_identity()

        # A round must not mistake an unreadable kind for an empty one. So a kind is marked unavailable before its
        # rows are deleted, and marked watched only after its rows are stored.
        states = controllers.kinds.differing(lists)
        self._store_kinds({name: state for name, state in states.items() if state != Availability.WATCHED})
        self._store_unjudged([delta for delta in deltas if delta.kind in NOT_JUDGED], now)
        self._store_profiles([delta for delta in deltas if delta.kind == TenantProfile.kind.name], states, now)
        deltas = [delta for delta in deltas if delta.kind not in (*NOT_JUDGED, TenantProfile.kind.name)]
        deltas = self._store_settings_edits(deltas, lists, now)

        namespaces = {delta.namespace for delta in deltas if not Owned.is_alias(delta.kind)}
        install_changed = (
            self.synced and bool(namespaces & {"", self._config.fission_namespace}) and self._detect_install(now)
        )
        if self.synced and self._config.fission_namespace in namespaces:
            self.check_services(now)
        self._store(deltas, lists, now)
        self._store_kinds({name: state for name, state in states.items() if state == Availability.WATCHED})

        if not self.synced:
            return
        if install_changed or any(not Owned.is_alias(name) for name in states):
            controllers.serving.refresh_all(now, self._transaction)
        # While a watch was down, one of our objects may have come and gone unseen.
        relisted = any(name in _BUILT_IN_WRITES or Owned.is_alias(name) for name in lists)
        # Any tenant's component may want an object that is outside every tenant.
        outside = (each for each in deltas if each.namespace not in controllers.namespaces.recorded)
        if states or relisted or "" in namespaces or any(Owned.is_alias(each.kind) and each.before for each in outside):
            self._sweep(now)

    def rebuild(self, now: datetime) -> None:
        """Once the first lists are in, recompute everything from the cache. Call this until `synced` is set."""
        controllers = self._controllers
        self._detect_install(now)
        if controllers.installation.undecided:
            return
        self.check_services(now)
        names = controllers.serving.every_name()
        for chunk in chunks(names):
            with self._transaction():
                controllers.namespaces.sync(chunk, now)
        with self._transaction():
            controllers.profiles.store(now, everyone=True)
        for chunk in chunks(
            filter(controllers.namespaces.has_objects_to_remove, set(names) - controllers.namespaces.managed)
        ):
            with self._transaction():
                controllers.namespaces.reopen(chunk, now)
        controllers.serving.refresh_all(now, self._transaction, after_restart=True)
        self._sweep(now)
        self.synced = True

    def forget_all_but(self, watched: Collection[str], now: datetime) -> None:
        """Drop the cached objects of kinds that are no longer watched, since nothing would keep them up to date."""
        cache, kinds = self._controllers.cache, self._controllers.kinds
        if unwatched := (cache.kinds() | kinds.names()) - set(watched):
            with self._transaction():
                kinds.store({}, forget=unwatched)
            forgotten = cache.apply([ListEvent(name, {}) for name in unwatched])
            self._store(forgotten, dict.fromkeys(unwatched, Availability.UNREADABLE), now)

    def detect_again(self, now: datetime) -> None:
        """Detect the install again. Call this when the check for the fork has finished."""
        if self._detect_install(now):
            self._controllers.serving.refresh_all(now, self._transaction)

    def check_services(self, now: datetime) -> None:
        """Update the state of Fission's services. Call this on ticks too, while time alone can change that state."""
        services = self._controllers.services
        if found := services.detect_change(now):
            with self._transaction():
                concerns_tenants = services.store(found, now)
            if concerns_tenants:
                self._sweep(now)

    def _store(self, deltas: list[Delta], lists: Lists, now: datetime) -> None:
        """An object and the work that it causes share a transaction, so a crash loses neither."""
        controllers = self._controllers
        priority = queue.priority_for({delta.namespace for delta in deltas})
        for chunk in chunks(deltas):
            with self._transaction():
                controllers.cache.store(chunk)
                tenant_changes.record(chunk, lists, controllers.cache, now)
                controllers.due_work.for_changes(chunk, now, priority)
                if self.synced:
                    self._update_records(chunk, lists, now)

    def _update_records(self, deltas: list[Delta], lists: Lists, now: datetime) -> None:
        controllers = self._controllers
        changed_namespaces = [delta.name for delta in deltas if delta.kind == KubeNamespace.kind.name]
        controllers.namespaces.sync(changed_namespaces, now)
        if self._config.observe:  # Then whom Fission serves decides who has a record.
            with_a_tenant = {delta.namespace for delta in deltas if delta.kind == FissionTenant.kind.name}
            controllers.namespaces.sync(with_a_tenant, now)
        controllers.profiles.review(changed_namespaces, now)
        controllers.namespaces.reopen_for_late_objects(deltas, lists, now)

        routing = {delta.namespace for delta in deltas if delta.kind in _ROUTING}
        controllers.serving.refresh_holds_routes_and_notices(routing, now)
        namespaces = {delta.namespace for delta in deltas}
        controllers.notices.sync(namespaces - routing - {""})
        controllers.notices.judge_again(controllers.due_work.tenants_in(namespaces) - namespaces)

    def _store_unjudged(self, deltas: list[Delta], now: datetime) -> None:
        for chunk in chunks(deltas):
            with self._transaction():
                self._controllers.cache.store(chunk)
                self._controllers.due_work.for_quotas(chunk, now)
                shown = Namespace.objects.filter(name__in={delta.namespace for delta in chunk}, gone=False)
                if hints := [signals.Hint(*row) for row in shown.values_list("uid", "name", "phase")]:
                    signals.notify_browsers(hints)

    def _store_settings_edits(self, deltas: list[Delta], lists: Lists, now: datetime) -> list[Delta]:
        """Store and record the edits of ConfigMaps and Secrets, which start no round. Returns the other deltas."""
        edits: list[Delta] = []
        others: list[Delta] = []
        for delta in deltas:
            (edits if tenant_changes.only_edits_settings(delta) else others).append(delta)
        for chunk in chunks(edits):
            with self._transaction():
                self._controllers.cache.store(chunk)
                tenant_changes.record(chunk, lists, self._controllers.cache, now)
        return others

    def _store_profiles(self, deltas: list[Delta], states: Lists, now: datetime) -> None:
        self._controllers.profiles.add(deltas)
        readable_again = states.get(TenantProfile.kind.name) == Availability.WATCHED
        if self.synced and (deltas or readable_again):
            with self._transaction():
                if readable_again:
                    self._controllers.kinds.store({TenantProfile.kind.name: Availability.WATCHED})
                self._controllers.profiles.store(now, everyone=readable_again)

    def _store_kinds(self, states: Lists) -> None:
        if states:
            with self._transaction():
                self._controllers.kinds.store(states)

    def _detect_install(self, now: datetime) -> bool:
        """Detect and store how Fission is installed. Returns True if that has changed."""
        changed = self._controllers.installation.detect_change()
        if changed:
            with self._transaction():
                self._controllers.installation.store(*changed, now)
        return changed is not None

    def _sweep(self, now: datetime) -> None:
        self._controllers.notices.judge_again(self._controllers.notices.stored)
        with self._transaction():
            records.sweep(now)

    def _check_cluster_identity(self) -> None:
        system = self._controllers.cache.namespace("kube-system")
        if system is None:
            raise LookupError("The list of namespaces lacks kube-system, so it cannot be complete")
        with self._transaction():
            Cluster.load().check_identity(system.uid)
            Cluster.objects.update(uid=system.uid)
