"""The leader's copy of the stored projections, so that it knows what an event really changed."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from sys import intern
from typing import TypeVar

from controller.contract.writes import Address
from controller.database.rows import new_row, save_all
from controller.kube.kinds import KubeObject, decode, is_of_a_profile
from controller.kube.objects import KubeNamespace, Owned, RoleBinding, RunningPod, ServiceAccount
from controller.kube.reflector import Event, ListEvent, ObjectEvent
from controller.models import ClusterObject
from controller.profiles.kinds import QuotaUse

T = TypeVar("T", bound=KubeObject)

NO_WORK = {QuotaUse.kind.name, RunningPod.kind.name}  # No component judges these, so a change starts no round.
# All other kinds that profiles write are watched as `Owned`, whose name has their API version.
_DECLARED = {each.kind.name: f"{each.kind.api_version}/{each.kind.api_kind}" for each in (ServiceAccount, RoleBinding)}


@dataclass(slots=True)
class Delta:
    """What some events came to, for one object."""

    kind: str
    namespace: str
    name: str
    data: str | None
    ours_added: bool  # One of nsdash's objects appeared.
    only_added: bool  # And nothing else happened to it.
    before: str | None = None

    @property
    def is_echo(self) -> bool:
        """It only tells of what a round has just created, and has already judged."""
        return self.only_added and needs_no_second_look(self.kind)


def needs_no_second_look(kind: str) -> bool:
    """Not so a FissionTenant, which decides what is served, or a ClusterRole, which every tenant shares."""
    return kind in (ServiceAccount.kind.name, RoleBinding.kind.name) or Owned.is_alias(kind)


def is_ours(data: str | None) -> bool:
    """Tested on the JSON, where a quote inside a string is escaped and so cannot match."""
    return data is not None and '"ours":true' in data


class Cache:
    def __init__(self) -> None:
        # By kind, namespace and name. Kept as JSON, which takes a fraction of the memory of objects.
        self._kinds: defaultdict[str, dict[str, dict[str, str]]] = defaultdict(dict)
        rows = ClusterObject.objects.values_list("kind", "namespace", "name", "data")
        for kind, namespace, name, data in rows.iterator(2000):
            self._set(ObjectEvent(kind, namespace, name, data))

    def namespace(self, name: str) -> KubeNamespace | None:
        data = self._named(KubeNamespace, name).get(name)
        return decode(KubeNamespace, data) if data else None

    def all(self, kind: type[T], namespace: str) -> list[T]:
        return [decode(kind, data) for _, data in sorted(self._named(kind, namespace).items())]

    def names(self, kind: type[KubeObject], namespace: str, *, ours: bool = False) -> list[str]:
        return sorted(name for name, data in self._named(kind, namespace).items() if not ours or is_ours(data))

    def has(self, kind: type[KubeObject], namespace: str) -> bool:
        return namespace in self._kinds[kind.kind.name]

    def namespaces(self, kind: type[KubeObject] = KubeNamespace) -> list[str]:
        """Those that have an object of this kind."""
        return list(self._kinds[kind.kind.name])

    def namespaces_with(self, kind: type[KubeObject], names: set[str]) -> list[str]:
        """Those that have an object of this kind with one of these names."""
        return [namespace for namespace, named in self._kinds[kind.kind.name].items() if not names.isdisjoint(named)]

    def of_profiles(self, namespace: str) -> dict[Address, KubeObject]:
        """The objects there that have a profile's labels. Tenants can set those, so they prove nothing."""
        found = {}
        for kind, named in self._kinds.items():
            for data in named.get(namespace, {}).values():
                if is_of_a_profile(data) and (kind in _DECLARED or Owned.is_alias(kind)):
                    seen = decode(KubeObject, data)
                    api_version, _, api_kind = _DECLARED.get(kind, kind).rpartition("/")
                    found[Address.at(api_version, api_kind, seen.namespace, seen.name)] = seen
        return found

    def kinds(self) -> set[str]:
        return {kind for kind, namespaces in self._kinds.items() if namespaces}

    def everything(self) -> Iterator[tuple[str, str]]:
        """Each object's namespace and JSON."""
        for namespaces in self._kinds.values():
            for namespace, named in namespaces.items():
                yield from ((namespace, data) for data in named.values())

    def absorb(self, events: list[Event]) -> list[Delta]:
        """Take events in, and return one delta for each object that they changed."""
        deltas: dict[tuple[str, str, str], Delta] = {}
        for event in self._for_each_object(events):
            before = self._set(event)
            if before == event.data:
                continue
            key = (event.kind, event.namespace, event.name)
            earlier = deltas.get(key)
            was_ours_at_first = is_ours(before) and not (earlier and earlier.ours_added)
            ours_added = is_ours(event.data) and not was_ours_at_first
            only_added = ours_added and before is None and earlier is None
            deltas[key] = Delta(*key, event.data, ours_added, only_added, earlier.before if earlier else before)
        return list(deltas.values())

    @staticmethod
    def store(deltas: list[Delta]) -> None:
        gone = defaultdict(list)
        rows = []
        for delta in deltas:
            if delta.data is None:
                gone[delta.kind, delta.name].append(delta.namespace)
            else:
                rows.append(
                    new_row(ClusterObject, namespace=delta.namespace, kind=delta.kind, name=delta.name, data=delta.data)
                )
        save_all(rows, key=("namespace", "kind", "name"))
        for (kind, name), namespaces in gone.items():
            ClusterObject.objects.filter(kind=kind, name=name, namespace__in=namespaces).delete()

    def _named(self, kind: type[KubeObject], namespace: str) -> dict[str, str]:
        return self._kinds[kind.kind.name].get(namespace, {})

    def _for_each_object(self, events: list[Event]) -> Iterator[ObjectEvent]:
        """A list stands for the deletion of all that it lacks, and an update of all that it has."""
        for event in events:
            if not isinstance(event, ListEvent):
                yield event
                continue
            known = [(namespace, name) for namespace, named in self._kinds[event.kind].items() for name in named]
            yield from (ObjectEvent(event.kind, *key, None) for key in known if key not in event.objects)
            yield from (ObjectEvent(event.kind, *key, data) for key, data in event.objects.items())

    def _set(self, event: ObjectEvent) -> str | None:
        """Returns what was there before."""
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
