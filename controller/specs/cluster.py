"""What a check may know of the cluster. A server, a kubeconfig and `--offline` each give it in their own way."""

from collections.abc import Iterable
from typing import Protocol

from controller.config import Config
from controller.fission.install import Install
from controller.fission.kinds import TENANT_KINDS
from controller.fission.routes.rows import RouteRow
from controller.fission.routes.table import OverlapFilter
from controller.fission.versions import FunctionVersion
from controller.fission.view import Objects, TenantView
from controller.kube.kinds import Availability, KubeObject
from controller.kube.objects import KubeNamespace, Limits, QuotaUse


class KnownCluster(Protocol):
    @property
    def install(self) -> Install: ...

    @property
    def now(self) -> float: ...

    def sees(self, name: str) -> bool:
        """Whether the caller may know of this namespace, and even whether it exists."""

    def view_of(self, name: str) -> TenantView:
        """Only for a name that the caller sees. If there is no such namespace, the view has no KubeNamespace."""

    def routes_near(self, paths: OverlapFilter) -> Iterable[RouteRow]:
        """The live routes of all namespaces that may share requests with these paths."""

    def tenants(self) -> list[KubeNamespace] | None:
        """All managed namespaces, or None if the caller may not see them all."""

    def affected_by_removals(self) -> set[str]:
        """The tenants that the gate counts already."""


class NoCluster:
    """The files are taken for all that these namespaces have."""

    def __init__(self, names: Iterable[str], install: Install, now: float) -> None:
        self._names, self.install, self.now = set(names), install, now

    def sees(self, name: str) -> bool:
        return name in self._names

    def view_of(self, name: str) -> TenantView:
        kinds: list[type[KubeObject]] = [*TENANT_KINDS, Limits, QuotaUse]
        kinds.remove(FunctionVersion)  # Fission publishes those itself.
        objects = Objects([KubeNamespace(namespace=name, name=name, labels={}, blockers=[])])
        watched = {each.kind.name: Availability.WATCHED for each in kinds}
        return TenantView(name, "", Config(), self.now, objects, self.install, watched)

    def routes_near(self, paths: OverlapFilter) -> Iterable[RouteRow]:
        return ()

    def tenants(self) -> None:
        return None

    def affected_by_removals(self) -> set[str]:
        return set()
