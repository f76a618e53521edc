"""What a component is handed: the snapshot, and the only ways to act on the cluster."""

from collections.abc import Sequence
from dataclasses import replace

from controller.components import proof
from controller.components.changes import Change, removable
from controller.components.contract import Component
from controller.components.workspace import Workspace
from controller.kube.errors import ApiError
from controller.kube.reviews import Access


class Context:
    def __init__(self, workspace: Workspace, component: Component, *, proved: str, resync: int) -> None:
        self.snapshot = workspace.snapshot
        self.writable = workspace.writable  # False under a pause or --observe.
        self.changes: list[Change] = []  # Made, or held back if not writable.
        self.proof = ""
        self.prove_again_in: float | None = None
        self.unproven = ""
        self.workspace = workspace
        self._component, self._proved, self._resync = component, proved, resync

    async def ensure(self) -> None:
        """Create or repair the component's `objects`. Those that are not ours are left as they are."""
        await self.workspace.ensure(self._component.objects(self.snapshot), self.changes.append)

    async def remove(self) -> None:
        """Delete those of the component's `leftovers` that are ours and that nobody else needs."""
        await self.workspace.remove(removable(self._component, self.snapshot), self.changes.append)

    async def prove(self, accesses: Sequence[Access], *, fix: str) -> None:
        """Fail unless all of these are allowed. Call it once per attach."""
        if proof.awaits_a_write(self.workspace, accesses):
            self.unproven = "its access is not granted yet"
            return
        before = proof.Proof.parse(self._proved)
        if proof.present(self.workspace, accesses, self._resync) == before:
            self.proof = self._proved
            return
        try:
            await proof.review(self.workspace, accesses, fix)
        except ApiError as error:
            if error.status != 403 or self.writable:
                raise
            self.unproven = "nsdash may not make access reviews"  # A read-only first look.
            return
        # Another component may be creating the binding that made the review pass.
        await self.workspace.settled()
        proved, now = proof.present(self.workspace, accesses, self._resync), self.snapshot.now
        doubted_until = now + proof.PROPAGATION if before.grants - proved.grants else before.doubted_until
        if doubted_until > now:
            proved, self.prove_again_in = replace(proved, doubted_until=doubted_until), doubted_until - now
        self.proof = str(proved)
