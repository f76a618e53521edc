"""The part of a component that says which objects it wants. The context needs only this part."""

from controller.contract.snapshot import Snapshot
from controller.kube.kinds import Kind, KubeObject
from controller.kube.paths import Manifest


class ObjectSource:
    name: str
    # The kinds that it finds in its snapshot. Their watches, nsdash's RBAC and `doctor` follow from this.
    reads: tuple[type[KubeObject], ...] = ()
    # Kinds whose rights `nsdash manifests` should grant. All else about a written kind is learnt from `objects`.
    writes: tuple[Kind, ...] = ()
    prune: bool = False  # Delete what `objects` once listed and lists no more.
    # Its objects only grant access, which it proves. So someone else's object of the same name may do as well.
    judged_by_review: bool = False

    def objects(self, snapshot: Snapshot) -> list[Manifest]:
        """The objects that it wants now. `plan` shows these."""
        return []

    def leftovers(self, snapshot: Snapshot) -> list[Manifest]:
        """The objects to delete on removal. ClusterRoles are shared by all tenants, and stay."""
        return [manifest for manifest in self.objects(snapshot) if manifest["kind"] != "ClusterRole"]
