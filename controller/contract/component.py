"""What a component is."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable
from typing import TYPE_CHECKING

from controller.contract.snapshot import Snapshot
from controller.findings import Result
from controller.kube.kinds import Kind, KubeObject
from controller.kube.paths import Manifest

if TYPE_CHECKING:
    from controller.contract.context import Context


class Component(ABC):
    """Both methods may run any number of times. Plain ones run in a thread, and may block."""

    name: str
    detach_after: tuple[str, ...] = ()
    # The kinds that it finds in its snapshot. Their watches, nsdash's RBAC and `doctor` follow from this.
    reads: tuple[type[KubeObject], ...] = ()
    # Kinds whose rights `nsdash manifests` should grant. All else about a written kind is learnt from `objects`.
    writes: tuple[Kind, ...] = ()
    prune: bool = False  # Delete what `objects` once listed and lists no more.
    # Its objects only grant access, which it proves. So one of the same name that is not ours may do as well.
    judged_by_review: bool = False

    @abstractmethod
    def attach(self, context: "Context") -> Result | Awaitable[Result | None] | None:
        """Bring the namespace into order, and judge it."""

    @abstractmethod
    def detach(self, context: "Context") -> Awaitable[None] | None:
        """Undo `attach`, even if it never ran."""

    def objects(self, snapshot: Snapshot) -> list[Manifest]:
        """The objects that it wants now. `plan` shows these."""
        return []

    def leftovers(self, snapshot: Snapshot) -> list[Manifest]:
        """The objects to delete on removal. ClusterRoles are shared by all tenants, and stay."""
        return [manifest for manifest in self.objects(snapshot) if manifest["kind"] != "ClusterRole"]


# A component written for the first release may use these three names for something else of its own.


def prunes(component: Component) -> bool:
    return component.prune is True


def kinds_read_by(component: Component) -> list[type[KubeObject]]:
    given = component.reads if isinstance(component.reads, tuple | list) else ()
    return [each for each in given if isinstance(each, type) and issubclass(each, KubeObject)]


def kinds_written_by(component: Component) -> list[Kind]:
    given = component.writes if isinstance(component.writes, tuple | list) else ()
    return [each for each in given if isinstance(each, Kind)]
