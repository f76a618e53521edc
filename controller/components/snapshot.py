"""One namespace as the database held it at one moment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from controller.config import Config
from controller.fission.install import Install
from controller.kube.projection import Projection
from controller.models import Route

# Namespace, then kind, then name. Cluster-scoped objects are under the namespace "".
Objects = Mapping[str, Mapping[str, Mapping[str, Projection]]]


@dataclass(frozen=True)
class Routes:
    """What the route table holds of one namespace's triggers."""

    stored: int = 0
    live: int = 0
    unchecked: int = 0
    with_problems: Sequence[Route] = ()


@dataclass(frozen=True)
class Snapshot:
    """Detached from the database. Namespaces of one batch share its objects, so only read them."""

    name: str
    uid: str
    config: Config
    now: float
    objects: Objects
    gone: bool = False
    peers: tuple[str, ...] = ()  # Managed namespaces that may need the same objects.
    install: Install = field(default_factory=Install)
    routes: Routes = field(default_factory=Routes)
    missing_archives: frozenset[str] = frozenset()
    archives_problem: str = ""

    @cached_property
    def served(self) -> str:
        """Whether Fission handles the namespace: yes, no or unknown."""
        return self.install.serves(self.get("Namespace", self.name), self.all("FissionTenant"))

    def get(self, kind: str, name: str, namespace: str | None = None) -> Projection | None:
        return self._named(kind, namespace).get(name)

    def all(self, kind: str, namespace: str | None = None) -> list[Projection]:
        named = self._named(kind, namespace)
        return [named[name] for name in sorted(named)]

    def count(self, kind: str) -> int:
        return len(self._named(kind, None))

    @property
    def labels(self) -> Mapping[str, str]:
        labels: Mapping[str, str] = (self.get("Namespace", self.name) or {}).get("labels", {})
        return labels

    def _named(self, kind: str, namespace: str | None) -> Mapping[str, Projection]:
        return self.objects.get(self.name if namespace is None else namespace, {}).get(kind, {})
