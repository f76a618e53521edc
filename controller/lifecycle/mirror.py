"""The leader's copy of the stored projections, so that it knows what an event really changed."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from sys import intern

import orjson

from controller.db import save_all
from controller.kube.projection import Projection
from controller.kube.watch import Changed, Listed
from controller.models import ClusterObject

_OURS = '"ours":true'


@dataclass(slots=True)
class Delta:
    kind: str
    namespace: str
    name: str
    data: str | None
    ours_added: bool  # One of nsdash's objects appeared.
    echo: bool  # And nothing else happened to it.


def is_ours(data: str | None) -> bool:
    """Tested on the JSON, where a quote inside a string is escaped and so cannot match."""
    return data is not None and _OURS in data


class Mirror:
    def __init__(self) -> None:
        # Kept as JSON, which takes a fraction of the memory of parsed objects.
        self._kinds: defaultdict[str, dict[str, dict[str, str]]] = defaultdict(dict)
        rows = ClusterObject.objects.values_list("kind", "namespace", "name", "data")
        for kind, namespace, name, data in rows.iterator(2000):
            self._set(Changed(kind, namespace, name, data))

    def get(self, kind: str, namespace: str, name: str) -> Projection | None:
        data = self._kinds[kind].get(namespace, {}).get(name)
        return orjson.loads(data) if data else None

    def namespace(self, name: str) -> Projection | None:
        return self.get("Namespace", name, name)

    def all(self, kind: str, namespace: str) -> list[Projection]:
        return [orjson.loads(data) for _, data in sorted(self._kinds[kind].get(namespace, {}).items())]

    def names(self, kind: str, namespace: str, *, ours: bool = False) -> list[str]:
        named = self._kinds[kind].get(namespace, {})
        return sorted(name for name, data in named.items() if not ours or is_ours(data))

    def has(self, kind: str, namespace: str) -> bool:
        return namespace in self._kinds[kind]

    def containing(self, kind: str, text: str) -> Iterator[str]:
        return (data for named in self._kinds[kind].values() for data in named.values() if text in data)

    def namespaces(self, kind: str = "Namespace") -> list[str]:
        return list(self._kinds[kind])

    def absorb(self, events: list[Listed | Changed]) -> list[Delta]:
        """Take events in, and return one delta for each object that they changed."""
        deltas: dict[tuple[str, str, str], Delta] = {}
        for event in events:
            for change in self._differences(event) if isinstance(event, Listed) else (event,):
                before = self._set(change)
                if before != change.data:
                    key = (change.kind, change.namespace, change.name)
                    earlier = deltas.get(key)
                    added = is_ours(change.data) and (not is_ours(before) or bool(earlier and earlier.ours_added))
                    deltas[key] = Delta(*key, change.data, added, added and before is None and not earlier)
        return list(deltas.values())

    @staticmethod
    def store(deltas: list[Delta]) -> None:
        gone = defaultdict(list)
        rows = []
        for delta in deltas:
            if delta.data is None:
                gone[delta.kind, delta.name].append(delta.namespace)
            else:
                rows.append(ClusterObject(None, delta.namespace, delta.kind, delta.name, delta.data))
        save_all(rows, key=("namespace", "kind", "name"))
        for (kind, name), namespaces in gone.items():
            ClusterObject.objects.filter(kind=kind, name=name, namespace__in=namespaces).delete()

    def _differences(self, listed: Listed) -> Iterator[Changed]:
        known = [(namespace, name) for namespace, named in self._kinds[listed.kind].items() for name in named]
        yield from (Changed(listed.kind, *key, None) for key in known if key not in listed.objects)
        yield from (Changed(listed.kind, *key, data) for key, data in listed.objects.items())

    def _set(self, change: Changed) -> str | None:
        namespaces = self._kinds[change.kind]
        named = namespaces.setdefault(intern(change.namespace), {})
        before = named.get(change.name)
        if change.data is None:
            named.pop(change.name, None)
        elif change.data != before:
            named[intern(change.name)] = change.data
        if not named:
            del namespaces[change.namespace]
        return before
