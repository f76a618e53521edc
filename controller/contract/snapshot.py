"""One namespace as the database held it at one moment."""

from dataclasses import dataclass
from typing import Any, TypeVar, overload

from controller.fission.view import TenantView
from controller.kube.kinds import KubeObject

T = TypeVar("T", bound=KubeObject)


@dataclass(frozen=True)
class Snapshot(TenantView):
    """What the judges see, and what writing needs besides.

    Given a class, `get` and `all` return objects of that class. Given a kind's name, they return dicts.
    """

    gone: bool = False  # The cluster no longer has this UID.
    peers: tuple[str, ...] = ()  # Managed namespaces that may need the same objects.
    held_objects: frozenset[str] = frozenset()  # The UIDs of profiles' objects that may not be pruned yet.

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
