"""All that a judge may look at: one tenant, at one moment."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import orjson

from controller.config import Config
from controller.fission.control_plane import ControlPlane
from controller.fission.install import Install, Served
from controller.fission.kinds import TENANT_KINDS
from controller.fission.objects import FissionTenant, Function, Reference
from controller.fission.pinning import Pins
from controller.fission.routes.rows import Routes
from controller.fission.routes.targets import Targets
from controller.fission.traffic.executor_log import LoggedError
from controller.fission.traffic.window import Symptom
from controller.fission.versions import FunctionAlias, FunctionVersion
from controller.kube.kinds import Availability, KubeObject, decode, encode
from controller.kube.objects import KubeNamespace

T = TypeVar("T", bound=KubeObject)


class Objects:
    """Stored projections, by namespace, kind and name. Cluster-scoped ones are under the namespace "".

    A kind is decoded when it is first asked for. The tenants of a batch share one of these, so only read it.
    """

    def __init__(self, seen: Iterable[KubeObject] = ()) -> None:
        self._stored: dict[str, dict[str, dict[str, str]]] = {}
        self._decoded: dict[tuple[str, str], dict[str, Any]] = {}
        self._covered: set[str] = set()
        self._asked: set[str] | None = None
        for each in seen:
            self.put(each)

    def put(self, seen: KubeObject) -> None:
        """Add one object. This marks its namespace as covered, so the caller must put all of that namespace's."""
        self.cover(seen.namespace)
        self.add(seen.namespace, seen.kind.name, seen.name, encode(seen))
        self._decoded.pop((seen.namespace, seen.kind.name), None)

    def add(self, namespace: str, kind: str, name: str, data: str) -> None:
        self._stored.setdefault(namespace, {}).setdefault(kind, {})[name] = data

    def cover(self, namespace: str) -> None:
        """Say that all of this namespace's objects are here, even if it has none."""
        self._covered.add(namespace)

    def covers(self, namespace: str) -> bool:
        return namespace in self._covered

    def typed(self, kind: type[T], namespace: str) -> Mapping[str, T]:
        """In the order of their names."""
        key = (namespace, kind.kind.name)
        if key not in self._decoded:
            stored = self.stored(kind.kind.name, namespace)
            self._decoded[key] = {name: decode(kind, stored[name]) for name in sorted(stored)}
        return self._decoded[key]

    def plain(self, kind: str, namespace: str, name: str) -> dict[str, Any] | None:
        data = self.stored(kind, namespace).get(name)
        return orjson.loads(data) if data else None

    def stored(self, kind: str, namespace: str) -> Mapping[str, str]:
        if self._asked is not None:
            self._asked.add(kind)
        return self._stored.get(namespace, {}).get(kind, {})

    def namespaces(self, kind: type[KubeObject]) -> list[str]:
        """The namespaces that have an object of this kind."""
        return [namespace for namespace, kinds in self._stored.items() if kind.kind.name in kinds]

    def everything(self, namespace: str) -> Iterator[tuple[str, str]]:
        """Each object's kind and JSON."""
        for kind, named in self._stored.get(namespace, {}).items():
            yield from ((kind, data) for data in named.values())

    def noting(self, asked: set[str]) -> "Objects":
        """A view of the same objects that adds to `asked` the name of each kind that is looked at."""
        twin = Objects()
        twin._stored, twin._covered, twin._asked = self._stored, self._covered, asked
        return twin

    def size(self, namespace: str) -> int:
        return sum(len(named) for named in self._stored.get(namespace, {}).values())


@dataclass(frozen=True)
class TenantView:
    name: str
    uid: str
    config: Config
    now: float
    objects: Objects
    install: Install = field(default_factory=Install)
    kinds: Mapping[str, Availability] = field(default_factory=dict)  # By name, as the leader last found them.
    routes: Routes = field(default_factory=Routes)
    missing_archives: frozenset[str] = frozenset()
    archives_problem: str = ""
    control_plane: ControlPlane = field(default_factory=ControlPlane)
    symptoms: Mapping[str, Symptom] = field(default_factory=dict)  # What requests show, by the Function's name.
    succeeded_at: Mapping[str, float] = field(default_factory=dict)  # When each function's last success was read.
    executor_errors: Mapping[str, LoggedError] = field(default_factory=dict)  # By the title of their object.

    def get(self, kind: type[T], name: str, namespace: str | None = None) -> T | None:
        """In the tenant's own namespace, unless another is given."""
        return self.objects.typed(kind, self._or_own(namespace)).get(name)

    def all(self, kind: type[T], namespace: str | None = None) -> list[T]:
        return list(self.objects.typed(kind, self._or_own(namespace)).values())

    def count(self, kind: type[KubeObject], namespace: str | None = None) -> int:
        return len(self.objects.stored(kind.kind.name, self._or_own(namespace)))

    def follow(self, kind: type[T], reference: Reference) -> T | None:
        return self.get(kind, reference.name, reference.namespace)

    def unreadable(self, *kinds: type[KubeObject]) -> list[str]:
        """Which of these kinds nsdash may not watch. Such a kind looks empty, so a missing object proves nothing."""
        # A kind that the leader has not reported on is not watched either.
        known = (Availability.WATCHED, Availability.ABSENT)
        return [each.kind.api_kind for each in kinds if self.kinds.get(each.kind.name) not in known]

    def watches(self, kind: type[KubeObject]) -> bool:
        """True if the leader watches this kind. Unlike `unreadable`, this tells a missing CRD from a watched kind."""
        return self.kinds.get(kind.kind.name) == Availability.WATCHED

    @cached_property
    def served(self) -> Served:
        return self.install.serves(self.get(KubeNamespace, self.name), self.all(FissionTenant))

    @cached_property
    def pins(self) -> Pins:
        return Pins(
            self.objects.typed(Function, self.name),
            self.objects.typed(FunctionVersion, self.name),
            self.objects.typed(FunctionAlias, self.name),
            callers=(each for kind in TENANT_KINDS for each in self.all(kind)),
        )

    @cached_property
    def targets(self) -> Targets:
        versions = None if self.unreadable(FunctionVersion) else self.all(FunctionVersion)
        aliases = None if self.unreadable(FunctionAlias) else self.all(FunctionAlias)
        return Targets(self.objects.stored(Function.kind.name, self.name), versions, aliases)

    @property
    def labels(self) -> Mapping[str, str]:
        namespace = self.get(KubeNamespace, self.name)
        return namespace.labels if namespace else {}

    @property
    def title(self) -> str:
        return f"Namespace/{self.name}"

    @property
    def function_namespace(self) -> str:
        return self.install.function_namespace_of(self.config, self.name)

    @property
    def builder_namespace(self) -> str:
        return self.install.builder_namespace_of(self.config, self.name)

    def _or_own(self, namespace: str | None) -> str:
        return self.name if namespace is None else namespace
