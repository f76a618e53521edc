"""One namespace as the database held it at one moment."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar, overload

from controller.contract.ownership import Ownership
from controller.contract.writes import Address
from controller.fission.view import TenantView
from controller.kube.kinds import KubeObject

T = TypeVar("T", bound=KubeObject)


@dataclass(frozen=True)
class Snapshot(TenantView):
    """The judges' `TenantView`, plus the records that are needed to write to the cluster.

    Given a class, `get` and `all` return objects of that class. Given a kind's name, they return dicts.
    """

    gone: bool = False  # The cluster no longer has this UID.
    observing: bool = False  # Under --observe a tenant is judged as it is, and not by what nsdash would add to it.
    only_served: bool = False  # It has no label, so nsdash would add nothing to it even without --observe.
    peers: tuple[str, ...] = ()  # Managed namespaces that may need the same objects.
    owned: Mapping[str, Mapping[Address, Ownership]] = field(default_factory=dict)  # By component.
    # The JSON of each profile template that `owned` refers to, by key.
    templates: Mapping[str, str] = field(default_factory=dict)

    def owned_by(self, component: str) -> Mapping[Address, Ownership]:
        return self.owned.get(component, {})

    def recorded_uids(self, address: Address) -> set[str]:
        """The UIDs that nsdash has recorded as its own at this address."""
        return {owned[address].uid for owned in self.owned.values() if address in owned} - {""}

    def owns(self, address: Address, seen: KubeObject) -> bool:
        """Return whether nsdash owns the object. The address must be wanted or recorded: see `ownership.py`."""
        return seen.ours or seen.uid in self.recorded_uids(address)

    @overload
    def get(self, kind: type[T], name: str, namespace: str | None = None) -> T | None: ...

    @overload
    def get(self, kind: str, name: str, namespace: str | None = None) -> dict[str, Any] | None: ...

    def get(self, kind: type[T] | str, name: str, namespace: str | None = None) -> T | dict[str, Any] | None:
        if isinstance(kind, str):
            return self.objects.plain(kind, self._or_own(namespace), name)
        return super().get(kind, name, namespace)

    @overload
    def all(self, kind: type[T], namespace: str | None = None) -> list[T]: ...

    @overload
    def all(self, kind: str, namespace: str | None = None) -> list[dict[str, Any]]: ...

    def all(self, kind: type[T] | str, namespace: str | None = None) -> list[Any]:
        if isinstance(kind, str):
            names = sorted(self.objects.stored(kind, self._or_own(namespace)))
            return [self.get(kind, name, namespace) for name in names]
        return super().all(kind, namespace)
