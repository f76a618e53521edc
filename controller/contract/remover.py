"""Deletes a component's objects: its leftovers when a namespace is removed, and what it prunes before that.

Doubt never deletes. Each object is read live, since the watch may not yet show what an earlier round
created. Then the namespace is read, and the deletes are sent only while that answer is recent.
"""

import asyncio
from collections.abc import Collection, Iterable
from dataclasses import replace

from controller.contract.component import Component, kinds_read_by, prunes
from controller.contract.failures import Waiting
from controller.contract.inventory import Inventory
from controller.contract.snapshot import Snapshot
from controller.contract.workspace import Workspace, together
from controller.contract.writes import Action, Address, Write
from controller.findings import Fix, WaitReason
from controller.kube.errors import ApiError
from controller.kube.kinds import Availability, is_ours, outlives_removal
from controller.kube.objects import KubeNamespace
from controller.kube.paths import Manifest

CHECK_LASTS = 10  # A delete that has waited longer is given up, since the label may be back by then.
NO_LONGER_WANTED = "it is no longer wanted"


def leftovers(
    component: Component, snapshot: Snapshot, inventory: Inventory, others: Iterable[Component]
) -> list[Address]:
    """All that removal would delete, if no other tenant needed any of it."""
    listed = [Address.of(manifest) for manifest in component.leftovers(snapshot)]
    if not prunes(component):
        return listed
    # What it still wants and does not list as a leftover is meant to stay.
    wanted = {Address.of(manifest) for manifest in component.objects(snapshot)}
    return list(dict.fromkeys([*listed, *prunable(component, snapshot, inventory, wanted, others)]))


def needed_by_peers(component: Component, snapshot: Snapshot) -> set[Address]:
    views = [replace(snapshot, name=peer) for peer in snapshot.peers]
    return {Address.of(manifest) for view in views for manifest in component.leftovers(view)}


def prunable(
    component: Component, snapshot: Snapshot, inventory: Inventory, wanted: set[Address], others: Iterable[Component]
) -> list[Address]:
    """What a component that prunes no longer wants, less anything in doubt."""
    unlisted = _unlisted(snapshot, inventory, wanted) if prunes(component) else []
    if not unlisted or _misses_a_kind(component, snapshot):
        return []
    kept = needed_by_peers(component, snapshot)
    try:
        for other in others:
            if other is not component:
                kept.update(Address.of(manifest) for manifest in other.objects(snapshot))
    except Exception:  # That component reports it. Here it means that nobody knows what it wants.
        return []
    return [address for address in unlisted if address not in kept]


def _unlisted(snapshot: Snapshot, inventory: Inventory, wanted: set[Address]) -> list[Address]:
    """Only in the tenant's own namespace. Any other tenant may want an object that is elsewhere."""
    return [item.address for item in inventory.other_than(wanted) if item.namespace == snapshot.name]


def _misses_a_kind(component: Component, snapshot: Snapshot) -> bool:
    """A kind that cannot be read looks empty, and may be why an object is not listed."""
    asked: set[str] = set()
    component.objects(replace(snapshot, objects=snapshot.objects.noting(asked)))
    # During a rolling deploy, the leader may not have heard of a kind that this component declares.
    unheard_of = {kind.kind.name for kind in kinds_read_by(component)} - snapshot.kinds.keys()
    return any(name in unheard_of or snapshot.kinds.get(name) == Availability.UNREADABLE for name in asked)


class Remover:
    def __init__(self, workspace: Workspace, inventory: Inventory, writes: list[Write]) -> None:
        """Each delete, made or held back, is added to `writes`."""
        self._workspace, self._snapshot = workspace, workspace.snapshot
        self._inventory, self._writes = inventory, writes

    async def remove(self, addresses: Collection[Address]) -> None:
        ours = await self._read([address for address in addresses if self._may_delete_in(address.namespace)])
        ours = {address: live for address, live in ours.items() if not outlives_removal(live)}
        if not ours or not await self._still_unwanted():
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
        if ours := await self._read(addresses):
            await self._workspace.check_same_namespace()
            await self._delete(ours, NO_LONGER_WANTED)

    async def _read(self, addresses: Collection[Address]) -> dict[Address, Manifest]:
        """Those that exist and are ours. The others are forgotten."""
        ours = {}
        found = await together(self._workspace.find(address) for address in addresses)
        for address, live in zip(addresses, found, strict=True):
            if live and is_ours(live):
                ours[address] = live
            else:
                self._inventory.drop(address)
        return ours

    async def _delete(self, ours: dict[Address, Manifest], detail: str = "") -> None:
        if not self._workspace.writable:
            self._writes += [Write(Action.DELETE, address, detail) for address in ours]
            return
        try:
            async with asyncio.timeout(CHECK_LASTS):
                await together(self._delete_one(address, live, detail) for address, live in ours.items())
        except TimeoutError:
            raise ApiError(0, WaitReason.API_UNREACHABLE, "The API server was too slow to delete safely.") from None

    async def _delete_one(self, address: Address, live: Manifest, detail: str) -> None:
        if not live["metadata"].get("deletionTimestamp"):
            try:
                await self._workspace.delete(address, live)
                self._writes.append(Write(Action.DELETE, address, detail))
            except ApiError as error:
                if error.status != 404:
                    raise
        self._inventory.drop(address)

    def _may_delete_in(self, namespace: str) -> bool:
        """Nothing is deleted in a namespace that Kubernetes is deleting, or in a new one of the tenant's name."""
        if namespace == self._snapshot.name:
            return not self._snapshot.gone
        seen = self._snapshot.get(KubeNamespace, namespace, namespace)
        return not (seen and seen.deleting)

    async def _still_unwanted(self) -> bool:
        """False if a new namespace of the same name has taken these objects over."""
        config, name = self._snapshot.config, self._snapshot.name
        if self._snapshot.gone:
            successor = await self._workspace.read_namespace()
            return not (successor and config.wanted_by(name, successor.get("labels") or {}))
        metadata = await self._workspace.check_same_namespace()
        if config.wanted_by(name, metadata.get("labels") or {}):
            raise Waiting(WaitReason.NAMESPACE_CHANGED, "The namespace has its label again.")
        return True
