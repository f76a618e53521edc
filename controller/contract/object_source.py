"""The part of a component that says which objects it wants. The context needs only this part."""

from controller.contract.snapshot import Snapshot
from controller.kube.kinds import Kind, KubeObject
from controller.kube.paths import Manifest


class ObjectSource:
    name: str
    # The kinds in the component's snapshot. The watches, nsdash's RBAC and `doctor` are derived from this.
    reads: tuple[type[KubeObject], ...] = ()
    # The kinds that `nsdash manifests` grants write access to. All else about them is learnt from `objects`.
    writes: tuple[Kind, ...] = ()
    prune: bool = False  # Delete what `objects` once listed and lists no more.
    # True if the objects only grant access, which the component checks with access reviews. Someone else's object of
    # the same name is then acceptable, as long as the reviews pass. The objects also stay recorded as nsdash's until
    # offboarding, even when `objects` no longer lists them.
    judged_by_review: bool = False

    def objects(self, snapshot: Snapshot) -> list[Manifest]:
        """Return the manifests that the component wants now. `plan` shows these."""
        return []

    def leftovers(self, snapshot: Snapshot) -> list[Manifest]:
        """The objects to delete on removal. ClusterRoles are shared by all tenants, and stay."""
        return [manifest for manifest in self.objects(snapshot) if manifest["kind"] != "ClusterRole"]
