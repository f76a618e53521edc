"""What a component is handed: the snapshot, and the only ways to act on the cluster."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from controller.basics.text import short_list
from controller.contract import remover
from controller.contract.applier import Applier
from controller.contract.failures import Failure
from controller.contract.inventory import Inventory, StoredInventory
from controller.contract.object_source import ObjectSource
from controller.contract.ownership import OwnershipTracker
from controller.contract.proof import Prover
from controller.contract.wanted import Wanted
from controller.contract.workspace import Workspace
from controller.contract.writes import Write
from controller.findings import Fix, Result, Unchecked
from controller.kube.errors import ApiError
from controller.kube.reviews import Access

UNVERIFIED_ACCESS = "Access"  # What is listed as unchecked under --observe, if nsdash may not make access reviews.


class LastAttempt(NamedTuple):
    """What nsdash stored of a component's last attempt in a namespace."""

    attached: bool = False
    proof: str = ""
    inventory: StoredInventory | None = None
    resync: int = 0  # Changes whenever someone asks for a resync.


class Context:
    """A component's access to the cluster during one attempt. Afterwards, dispatch reads from it what was done."""

    def __init__(
        self,
        workspace: Workspace,
        component: ObjectSource,
        last_attempt: LastAttempt,
        others: Collection[ObjectSource] = (),
    ) -> None:
        self.snapshot = workspace.snapshot
        self.writable = workspace.writable  # False under a pause or --observe, and while leaving.
        self.workspace = workspace
        self.inventory = Inventory(last_attempt.inventory)
        self.ownership = OwnershipTracker(self.snapshot.owned_by(component.name))
        self.applier = Applier(
            workspace,
            component,
            self.inventory,
            self.ownership,
            attached=last_attempt.attached,
            resync=last_attempt.resync,
        )
        self.prover = Prover(workspace, last_attempt.proof, last_attempt.resync)
        self.remover = remover.Remover(workspace, self.inventory, self.ownership)
        self._component, self.others = component, others
        self._not_planned = ""  # Under --observe, why `ensure` could not work out its writes.

    @property
    def made(self) -> list[Write]:
        return [*self.applier.made, *self.remover.made]

    @property
    def held_back(self) -> list[Write]:
        return [*self.applier.held_back, *self.remover.held_back]

    async def ensure(self) -> None:
        """Create or repair the component's `objects`, and prune if `prune` is set. Others' objects are left alone."""
        if not self.snapshot.observing:
            await self._ensure()
        elif not self.snapshot.only_served:
            try:
                await self._ensure()  # It only works out the writes, for `plan`. Trouble with that fails no tenant.
            except (Failure, ApiError) as error:
                if isinstance(error, ApiError) and error.is_server_unavailable:
                    raise
                self._not_planned = str(error)

    def as_observed(self, result: Result) -> Result:
        """Add to a result under --observe what the attempt could not check, and what it would have written."""
        unchecked, message = list(result.unchecked), result.message
        if self.prover.unproven:
            fix = Fix("Find the missing right", "nsdash doctor")
            unchecked.append(Unchecked(UNVERIFIED_ACCESS, f"Access is not verified: {self.prover.unproven}.", fix))
        if self._not_planned:
            unchecked.append(Unchecked(f"Objects of {self._component.name}", self._not_planned, Fix("", "nsdash plan")))
        if self.held_back:
            writes = short_list(f"{each.action} {each.address.title}" for each in self.held_back)
            message = f"{message} Without --observe, nsdash would {writes}.".lstrip()
        return replace(result, unchecked=unchecked, message=message)

    async def _ensure(self) -> None:
        objects = [Wanted.of(manifest) for manifest in self._component.objects(self.snapshot)]
        wanted = {each.address for each in objects}
        self.ownership.wanted(wanted)
        await self.applier.apply(objects)

        unwanted = remover.prunable(self._component, self.snapshot, wanted, self.others)
        self.ownership.unwanted(unwanted)
        await self.remover.prune([address for address in unwanted if self.ownership.recorded[address].may_be_deleted])

        for address in {*self.ownership.recorded, *(item.address for item in self.inventory)} - wanted:
            if not (self._component.prune and address.namespace == self.snapshot.name):
                self.inventory.drop(address)
                # What a built-in component made for another mode of Fission stays nsdash's until offboarding.
                if not self._component.judged_by_review:
                    self.ownership.lost(address)

    async def remove(self) -> None:
        """Delete those of the component's `leftovers` that are ours and that nobody else needs."""
        shared = remover.needed_by_peers(self._component, self.snapshot)
        leftovers = remover.leftovers(self._component, self.snapshot, self.others)
        await self.remover.remove([address for address in leftovers if address not in shared])

    async def prove(self, accesses: Sequence[Access], *, fix: Fix | str) -> None:
        """Raise a `Failure` unless all of these accesses are allowed. Call this at most once per attach."""
        if self.snapshot.observing and self._lacks_its_objects():
            return  # The access would come from objects that nsdash has not made, so a denial is no fault.
        await self.prover.prove(accesses, fix)

    def _lacks_its_objects(self) -> bool:
        if self.snapshot.only_served:
            return bool(self._component.objects(self.snapshot))
        return bool(self.held_back or self._not_planned)
