"""Decides which tenants a change concerns, and which of their components must run."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime

from controller.components import catalog
from controller.config import Config
from controller.database.db import Transaction, chunks
from controller.fission.objects import HTTPTrigger
from controller.fission.related_objects import RouterHTTPRoute, RouterIngress
from controller.kube.kinds import KubeObject, decode
from controller.kube.objects import Limits, QuotaUse, RunningPod
from controller.leader.cache import Cache, Delta
from controller.leader.echoes import Echoes, may_be_an_echo
from controller.leader.installation import Installation
from controller.leader.namespaces import NamespaceController
from controller.lifecycle import queue, records
from controller.models import Namespace, Priority
from controller.models.states import MANAGED

# A change to these starts no round, except as `for_quotas` says. The last two change with every pod.
NOT_JUDGED = {Limits.kind.name, QuotaUse.kind.name, RunningPod.kind.name}


class DueWork:
    """Call these methods in a transaction, except `check_echoes`, which opens its own."""

    def __init__(
        self, config: Config, cache: Cache, namespaces: NamespaceController, installation: Installation
    ) -> None:
        self._config, self._cache, self._namespaces, self._installation = config, cache, namespaces, installation
        self._readers = _readers_by_kind(config)
        self._echoes = Echoes()
        self._referred_by: defaultdict[str, set[str]] = defaultdict(set)
        self._note_references(cache.all_metadata())

    def for_changes(self, deltas: Sequence[Delta], now: datetime, priority: Priority) -> None:
        self._note_references(filter(None, (delta.metadata for delta in deltas)))
        kinds_by_tenant = defaultdict(set)
        for delta in deltas:
            if may_be_an_echo(delta):
                for tenant in self._config.tenants_of(delta.namespace) & self._namespaces.managed:
                    self._echoes.add(tenant, delta)
            else:
                for tenant in self.tenants_in({delta.namespace}):
                    kinds_by_tenant[tenant].add(delta.kind)
        # Fission puts every tenant's Ingresses and HTTPRoutes into its own namespace, each named after its trigger.
        for kind in (RouterIngress.kind.name, RouterHTTPRoute.kind.name):
            if names := {delta.name for delta in deltas if delta.kind == kind}:
                for tenant in self._cache.namespaces_with(HTTPTrigger, names):
                    kinds_by_tenant[tenant].add(kind)

        tenants_by_kinds = defaultdict(list)
        for tenant, kinds in kinds_by_tenant.items():
            tenants_by_kinds[frozenset(kinds)].append(tenant)
        for changed_kinds, tenants in tenants_by_kinds.items():
            self.for_readers_of(changed_kinds, tenants, now, priority)

    def for_quotas(self, deltas: Sequence[Delta], now: datetime) -> None:
        """Judge a tenant again when one of its quotas has filled up, or has room again."""
        quotas = (delta for delta in deltas if delta.kind == QuotaUse.kind.name)
        tenants = self.tenants_in({each.namespace for each in quotas if _used_up(each.before) != _used_up(each.data)})
        self.for_readers_of([QuotaUse.kind.name], tenants, now, queue.priority_for(tenants))

    def for_readers_of(self, kinds: Collection[str], tenants: Iterable[str], now: datetime, priority: Priority) -> None:
        """Have the components that read these kinds run. A kind that no component declares concerns them all."""
        if not set(kinds) <= self._readers.keys():
            self.for_all_components(tenants, now, priority)
            return
        components = sorted({name for kind in kinds for name in self._readers[kind]})
        for chunk in chunks(self._namespaces.managed.intersection(tenants)):
            concerned = Namespace.objects.filter(name__in=chunk, phase__in=MANAGED)
            records.request_components(concerned, components, now, priority)

    def for_all_components(self, tenants: Iterable[str], now: datetime, priority: Priority) -> None:
        for chunk in chunks(self._namespaces.managed.intersection(tenants)):
            records.request_all(Namespace.objects.filter(name__in=chunk, phase__in=MANAGED), now, priority)

    def check_echoes(self, now: datetime, transaction: Transaction) -> None:
        if tenants := self._echoes.changed_by_others():
            with transaction():
                self.for_all_components(tenants, now, queue.priority_for(tenants))

    def tenants_in(self, namespaces: set[str]) -> set[str]:
        """The tenants that a change in these namespaces concerns."""
        tenants = set(namespaces)
        if namespaces & self._installation.current.homes(self._config, "default"):
            tenants.add("default")
        for name in list(tenants):
            tenants |= self._referred_by.get(name, set())
        return tenants

    def _note_references(self, objects: Iterable[KubeObject]) -> None:
        for metadata in objects:
            for other in metadata.foreign:
                self._referred_by[other].add(metadata.namespace)


def _used_up(stored: str | None) -> object:
    """All that the finding about a full quota depends on."""
    quota = decode(QuotaUse, stored) if stored else None
    return ({each: quota.hard[each] for each in quota.used_up}, quota.ignores) if quota and quota.used_up else None


def _readers_by_kind(config: Config) -> dict[str, set[str]]:
    """The components that must run when an object of each kind changes, from their `reads`.

    The lifecycle's own kinds are left out, since every component depends on them. A user's component is promised a
    run on every change, so it counts as a reader of every kind.
    """
    components = catalog.load(config.components).values()
    of_users = {component.name for component in components if type(component) not in catalog.BUILT_IN}
    readers: dict[str, set[str]] = {}
    for component in components:
        for declared in component.reads:
            if declared not in catalog.ALWAYS_READ:
                readers.setdefault(declared.kind.name, set(of_users)).add(component.name)
    return readers
