"""The leader's copy of the stored projections, so that it knows what an event really changed."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from sys import intern
from typing import TypeVar

from controller.contract.writes import Address
from controller.database.db import upsert
from controller.kube.kinds import KubeObject, decode
from controller.kube.objects import KubeNamespace, Owned, RoleBinding, ServiceAccount
from controller.kube.reflector import ListEvent, ObjectEvent, WatchEvent
from controller.models import ClusterObject

T = TypeVar("T", bound=KubeObject)

# All other kinds that profiles write are watched as `Owned`, whose name has their API version.
_DECLARED = {each.kind.name: f"{each.kind.api_version}/{each.kind.api_kind}" for each in (ServiceAccount, RoleBinding)}


@dataclass(slots=True)
class Delta:
    """What a batch of events changed about one object. `before` and `data` are its JSON, or None if it is absent."""

    kind: str
    namespace: str
    name: str
    before: str | None
    data: str | None

    @property
    def metadata(self) -> KubeObject | None:
        """The fields that every kind has."""
        return decode(KubeObject, self.data) if self.data else None

    @property
    def adds_a_labelled_object(self) -> bool:
        """True if an object with nsdash's label has appeared, perhaps replacing another of the same name."""
        after = self.metadata
        before = decode(KubeObject, self.before) if self.before else None
        if not (after and after.ours):
            return False
        return not (before and before.ours and before.uid == after.uid)


class Cache:
    def __init__(self) -> None:
        # By kind, namespace and name. Kept as JSON, which takes a fraction of the memory of objects.
        self._kinds: defaultdict[str, dict[str, dict[str, str]]] = defaultdict(dict)
        rows = ClusterObject.objects.values_list("kind", "namespace", "name", "data")
        for kind, namespace, name, data in rows.iterator(2000):
            self._set(ObjectEvent(kind, namespace, name, data))

    def namespace(self, name: str) -> KubeNamespace | None:
        return self.get(KubeNamespace, name, name)

    def get(self, kind: type[T], namespace: str, name: str) -> T | None:
        data = self._named(kind, namespace).get(name)
        return decode(kind, data) if data else None

    def all(self, kind: type[T], namespace: str) -> list[T]:
        return [decode(kind, data) for _, data in sorted(self._named(kind, namespace).items())]

    def names(self, kind: type[KubeObject], namespace: str) -> list[str]:
        return sorted(self._named(kind, namespace))

    def labelled_names(self, kind: type[KubeObject], namespace: str) -> list[str]:
        """The names of the objects that have nsdash's label."""
        return [each.name for each in self.all(kind, namespace) if each.ours]

    def has(self, kind: type[KubeObject], namespace: str) -> bool:
        return namespace in self._kinds[kind.kind.name]

    def namespaces(self, kind: type[KubeObject] = KubeNamespace) -> list[str]:
        """The namespaces that have an object of this kind."""
        return list(self._kinds[kind.kind.name])

    def namespaces_with(self, kind: type[KubeObject], names: set[str]) -> list[str]:
        """The namespaces that have an object of this kind with one of these names."""
        return [namespace for namespace, named in self._kinds[kind.kind.name].items() if not names.isdisjoint(named)]

    def of_profiles(self, namespace: str) -> dict[Address, KubeObject]:
        """Return the namespace's objects that have a profile's labels. Tenants can set labels, so this is no proof."""
        found = {}
        for kind, namespaces in self._kinds.items():
            if kind in _DECLARED or Owned.is_alias(kind):
                api_version, _, api_kind = _DECLARED.get(kind, kind).rpartition("/")
                for data in namespaces.get(namespace, {}).values():
                    if (metadata := decode(KubeObject, data)).made_for:
                        found[Address.at(api_version, api_kind, metadata.namespace, metadata.name)] = metadata
        return found

    def kinds(self) -> set[str]:
        return {kind for kind, namespaces in self._kinds.items() if namespaces}

    def all_metadata(self) -> Iterator[KubeObject]:
        """The fields that every kind has, of every object."""
        for namespaces in self._kinds.values():
            for named in namespaces.values():
                yield from (decode(KubeObject, data) for data in named.values())

    def apply(self, events: list[WatchEvent]) -> list[Delta]:
        """Take events in, and return one delta for each object that they changed."""
        deltas: dict[tuple[str, str, str], Delta] = {}
        for event in self._for_each_object(events):
            before = self._set(event)
            if before != event.data:
                key = (event.kind, event.namespace, event.name)
                deltas[key] = Delta(*key, deltas[key].before if key in deltas else before, event.data)
        return list(deltas.values())

    @staticmethod
    def store(deltas: list[Delta]) -> None:
        deleted = defaultdict(list)
        rows = []
        for delta in deltas:
            if delta.data is None:
                deleted[delta.kind, delta.name].append(delta.namespace)
            else:
                rows.append(ClusterObject(namespace=delta.namespace, kind=delta.kind, name=delta.name, data=delta.data))
        upsert(rows, "namespace", "kind", "name")
        for (kind, name), namespaces in deleted.items():
            ClusterObject.objects.filter(kind=kind, name=name, namespace__in=namespaces).delete()

    def _named(self, kind: type[KubeObject], namespace: str) -> dict[str, str]:
        return self._kinds[kind.kind.name].get(namespace, {})

    def _for_each_object(self, events: list[WatchEvent]) -> Iterator[ObjectEvent]:
        """Expand each list into events: a deletion for each cached object that it lacks, and an update for the rest."""
        for event in events:
            if not isinstance(event, ListEvent):
                yield event
                continue
            known = [(namespace, name) for namespace, named in self._kinds[event.kind].items() for name in named]
            yield from (ObjectEvent(event.kind, *key, None) for key in known if key not in event.objects)
            yield from (ObjectEvent(event.kind, *key, data) for key, data in event.objects.items())

    def _set(self, event: ObjectEvent) -> str | None:
        """Apply one event, and return the object's previous JSON."""
        namespaces = self._kinds[event.kind]
        named = namespaces.setdefault(intern(event.namespace), {})
        before = named.get(event.name)
        if event.data is None:
            named.pop(event.name, None)
        elif event.data != before:
            named[intern(event.name)] = event.data
        if not named:
            del namespaces[event.namespace]
        return before
