"""Which kinds the leader watches besides those that are declared, and what has come of each watch."""

from collections.abc import Collection, Mapping
from functools import cache

from controller.database import signals
from controller.kube.kinds import Availability, KubeObject
from controller.kube.objects import Owned
from controller.models import Cluster, OwnedObject, WrittenKind

_owned = cache(Owned.of)


def written() -> list[type[Owned]]:
    """The kinds that components have been seen to write, on any worker."""
    return [_owned(version, kind) for version, kind in WrittenKind.objects.values_list("api_version", "kind")]


def forget_unwritten(components: Collection[str]) -> None:
    """Forget the written kinds that have no objects left, as a term starts. The next write records a kind again."""
    for row in WrittenKind.objects.all():
        recorded = OwnedObject.objects.filter(component=row.component, api_version=row.api_version, kind=row.kind)
        if row.component not in components or not recorded.exists():
            row.delete()


class Kinds:
    """The availability of each kind. Workers read it from the Cluster row, to tell an empty kind from an unread one."""

    def __init__(self) -> None:
        self._states = Cluster.load().availability

    def state(self, declared: type[KubeObject]) -> Availability:
        return self._states.get(declared.kind.name, Availability.WATCHED)

    def names(self) -> set[str]:
        return set(self._states)

    def differing(self, states: Mapping[str, Availability]) -> dict[str, Availability]:
        return {name: state for name, state in states.items() if self._states.get(name) != state}

    def store(self, states: Mapping[str, Availability], *, forget: Collection[str] = ()) -> None:
        self._states = {name: state for name, state in (self._states | dict(states)).items() if name not in forget}
        Cluster.objects.update(kinds=self._states)
        signals.notify_browsers()
