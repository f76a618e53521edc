"""Deletes a component's objects, when a namespace is offboarded or when the component prunes them.

Nothing is deleted on stale information. Each object is read live, because the watch may not yet show what an earlier
round created. Then the namespace is read, and the deletes must finish within `CHECK_VALID_SECONDS`.
"""

import asyncio
from collections.abc import Collection, Iterable
from dataclasses import replace

from controller.contract.comparing import GUARD_RAILS
from controller.contract.failures import Waiting
from controller.contract.inventory import Inventory
from controller.contract.object_source import ObjectSource
from controller.contract.ownership import OwnershipTracker
from controller.contract.snapshot import Snapshot
from controller.contract.workspace import Workspace, gather_all
from controller.contract.writes import Action, Address, Write
from controller.findings import Fix, WaitReason
from controller.kube.errors import ApiError
from controller.kube.kinds import Availability, revision_of
from controller.kube.objects import KubeNamespace
from controller.kube.paths import Manifest

CHECK_VALID_SECONDS = 10  # A slower delete is abandoned, since the namespace may have its label again by then.
NO_LONGER_WANTED = "it is no longer wanted"


def is_guard_rail(address: Address, tenant: str) -> bool:
    """Return whether the object limits or shields the tenant's pods, and so must outlast them."""
    return address.kind in GUARD_RAILS and address.namespace == tenant


def leftovers(component: ObjectSource, snapshot: Snapshot, others: Iterable[ObjectSource]) -> list[Address]:
    """Return the objects that offboarding would delete if no other tenant needed them."""
    listed = [Address.of(manifest) for manifest in component.leftovers(snapshot)]
    if not component.prune:
        return listed
    # An object that the component still wants, and does not list as a leftover, is meant to stay.
    wanted = {Address.of(manifest) for manifest in component.objects(snapshot)}
    return list(dict.fromkeys([*listed, *prunable(component, snapshot, wanted, others)]))


def needed_by_peers(component: ObjectSource, snapshot: Snapshot) -> set[Address]:
    views = [replace(snapshot, name=peer) for peer in snapshot.peers]
    return {Address.of(manifest) for view in views for manifest in component.leftovers(view)}


def prunable(
    component: ObjectSource, snapshot: Snapshot, wanted: set[Address], others: Iterable[ObjectSource]
) -> list[Address]:
    """Return the recorded objects that a pruning component no longer wants, or nothing if that is uncertain."""
    if not component.prune:
        return []
    # Only in the tenant's own namespace. Any other tenant may want an object that is elsewhere.
    unlisted = sorted(
        each for each in snapshot.owned_by(component.name).keys() - wanted if each.namespace == snapshot.name
    )
    if not unlisted or _needs_unreadable_kind(component, snapshot):
        return []
    kept = needed_by_peers(component, snapshot)
    try:
        for other in others:
            if other is not component:
                kept.update(Address.of(manifest) for manifest in other.objects(snapshot))
    except Exception:  # The other component reports its own error. It may want any of these objects.
        return []
    return [address for address in unlisted if address not in kept]


def _needs_unreadable_kind(component: ObjectSource, snapshot: Snapshot) -> bool:
    """Return whether `objects` reads a kind that is unreadable or not watched.

    Such a kind looks empty, which may be the only reason that the component does not list an object.
    """
    asked: set[str] = set()
    component.objects(replace(snapshot, objects=snapshot.objects.noting(asked)))
    # A worker with a new component can run before a leader that watches its kinds.
    unwatched = {declared.kind.name for declared in component.reads} - snapshot.kinds.keys()
    return any(name in unwatched or snapshot.kinds.get(name) == Availability.UNREADABLE for name in asked)


class Remover:
    def __init__(self, workspace: Workspace, inventory: Inventory, ownership: OwnershipTracker) -> None:
        self.made: list[Write] = []
        self.held_back: list[Write] = []
        self._workspace, self._snapshot = workspace, workspace.snapshot
        self._inventory, self._ownership = inventory, ownership

    async def remove(self, addresses: Collection[Address]) -> None:
        """Delete these objects of an offboarded tenant. Guard rails stay while the tenant may have pods."""
        ours = await self.read([address for address in addresses if self._may_delete_in(address.namespace)])
        rails = {address for address in ours if is_guard_rail(address, self._snapshot.name)}
        if rails and await self._workspace.may_have_pods():
            self._ownership.changes.left_for_pods |= rails
            ours = {address: live for address, live in ours.items() if address not in rails}
        if not ours or not await self._confirm_offboarding():
            return
        await self._delete(ours)
        for address, live in ours.items():
            if self._workspace.writable and (finalizers := live["metadata"].get("finalizers")):
                raise Waiting(
                    WaitReason.DELETION_PENDING,
                    f"{address.title} is waiting for its finalizer {', '.join(finalizers)}.",
                    fix=Fix("Check that the controller that owns the finalizer is running."),
                    object=address.title,
                )

    async def prune(self, addresses: Collection[Address]) -> None:
        """Delete these objects of a tenant that stays managed. The gate must have allowed their removal."""
        if ours := await self.read(addresses):
            metadata = await self._workspace.check_same_namespace()
            # With the new labels, the objects may be wanted again or be kept.
            if (metadata.get("labels") or {}) != self._snapshot.labels:
                raise Waiting(WaitReason.NAMESPACE_CHANGED, "The namespace's labels have just changed.")
            await self._delete(ours, NO_LONGER_WANTED)
            if self._workspace.writable:
                for address in ours:  # Including objects that still wait for a finalizer.
                    self._forget(address)

    async def read(self, addresses: Collection[Address]) -> dict[Address, Manifest]:
        """Read the objects live and return those that nsdash owns. Drop the records of the rest."""
        ours = {}
        found = await gather_all(self._workspace.find(address) for address in addresses)
        for address, live in zip(addresses, found, strict=True):
            if live and self._workspace.owns(address, live):
                ours[address] = live
                self._ownership.found(address, live["metadata"]["uid"], revision_of(live))
            else:
                self._forget(address)
        return ours

    def _forget(self, address: Address) -> None:
        self._inventory.drop(address)
        self._ownership.lost(address)

    async def _delete(self, ours: dict[Address, Manifest], detail: str = "") -> None:
        if not self._workspace.writable:
            self.held_back += [Write(Action.DELETE, address, detail) for address in ours]
            return
        try:
            async with asyncio.timeout(CHECK_VALID_SECONDS):
                await gather_all(self._delete_one(address, live, detail) for address, live in ours.items())
        except TimeoutError:
            raise ApiError(0, WaitReason.API_UNREACHABLE, "The API server was too slow to delete safely.") from None

    async def _delete_one(self, address: Address, live: Manifest, detail: str) -> None:
        if not live["metadata"].get("deletionTimestamp"):
            try:
                await self._workspace.delete(address, live)
                self.made.append(Write(Action.DELETE, address, detail))
            except ApiError as error:
                if error.status != 404:
                    raise
        if not live["metadata"].get("finalizers"):  # Otherwise it is still there.
            self._forget(address)

    def _may_delete_in(self, namespace: str) -> bool:
        """Return False for a namespace that is being deleted, or that only reuses a deleted tenant's name."""
        if namespace == self._snapshot.name:
            return not self._snapshot.gone
        seen = self._snapshot.get(KubeNamespace, namespace, namespace)
        return not (seen and seen.deleting)

    async def _confirm_offboarding(self) -> bool:
        """Read the namespace, and return False if a new namespace of the same name has taken the objects over.

        Raises `Waiting` if the tenant's own namespace is being deleted or is wanted again.
        """
        config, name = self._snapshot.config, self._snapshot.name
        if self._snapshot.gone:
            successor = await self._workspace.read_namespace()
            return not (successor and config.wanted_by(name, successor.get("labels") or {}))
        metadata = await self._workspace.check_same_namespace()
        if config.wanted_by(name, metadata.get("labels") or {}):
            raise Waiting(WaitReason.NAMESPACE_CHANGED, "The namespace has its label again.")
        return True
