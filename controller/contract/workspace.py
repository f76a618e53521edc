"""The cluster as one round of components sees and changes it. Every write but the Lease's is sent from here.

nsdash changes only its own objects. `patch`, `replace` and `delete` take the object as it was read, and
refuse it if nsdash does not own it. They send its resourceVersion, so the write fails if the object has changed since.
"""

import asyncio
from collections.abc import Awaitable, Collection, Iterable, Iterator
from contextlib import aclosing, contextmanager, suppress
from typing import TYPE_CHECKING, TypeVar

from controller.contract.cache_state import declared_kind, filed_under
from controller.contract.failures import Failure, Waiting
from controller.contract.snapshot import Snapshot
from controller.contract.wanted import Wanted
from controller.contract.writes import Address, invalid_manifest
from controller.findings import FailureReason, Fix, WaitReason
from controller.kube.deadline import deadline_paused
from controller.kube.errors import ApiError
from controller.kube.kinds import MANAGED_BY, OWNER, KubeObject, is_ours, profile_of, project
from controller.kube.objects import RunningPod
from controller.kube.paths import Manifest, object_path, resource_path
from controller.kube.reviews import SharedReviews

if TYPE_CHECKING:
    from controller.kube.client import KubeClient

T = TypeVar("T")
K = TypeVar("K", bound=KubeObject)

FIELD_MANAGER = "nsdash"  # The server takes it from the User-Agent.
WRITE_WAIT_SECONDS = 2  # Seconds to wait for another component's write, which may be queued that long in a burst.


async def gather_all(calls: Iterable[Awaitable[T]]) -> list[T]:
    """Like gather, but it lets every call end before it raises, so no write goes unrecorded."""
    results = []
    for result in await asyncio.gather(*calls, return_exceptions=True):
        if isinstance(result, BaseException):
            raise result
        results.append(result)
    return results


def labelled(manifest: Manifest) -> Manifest:
    metadata = manifest["metadata"]
    labels = (metadata.get("labels") or {}) | {MANAGED_BY: OWNER}
    return manifest | {"metadata": metadata | {"labels": labels}}


async def patch_status(client: "KubeClient", path: str, resource_version: str, status: Manifest) -> None:
    """Write the status of an object of nsdash's own kinds. The server refuses it if the object has changed since."""
    await client.request(
        "PATCH", f"{path}/status", {"metadata": {"resourceVersion": resource_version}, "status": status}
    )


async def create(client: "KubeClient", collection: str, manifest: Manifest) -> Manifest:
    """Create an object that belongs to no component: a TenantStatus or an Event."""
    return await client.request("POST", collection, labelled(manifest))


async def delete(client: "KubeClient", path: str, uid: str, resource_version: str) -> None:
    """Delete an object of nsdash's own kinds. The server refuses it if the object has changed since."""
    await client.request("DELETE", path, {"preconditions": {"uid": uid, "resourceVersion": resource_version}})


class Workspace:
    def __init__(self, client: "KubeClient", snapshot: Snapshot, *, writable: bool, repairs: bool = False) -> None:
        """With `repairs`, objects that nsdash has recorded may be written even if `writable` is False."""
        self.client, self.snapshot, self.writable, self._repairs = client, snapshot, writable, repairs
        self.blocked: list[Address] = []  # Objects that may need a write that is not allowed now.
        self.seen_this_round: dict[Address, KubeObject] = {}  # Read or written in this round, so newer than the cache.
        self.reviews = SharedReviews(client)
        self._cache_namespaces: dict[Address, str] = {}
        self._writing: list[str] = []  # The names of the objects that are being written.
        self._written = asyncio.Event()

    def may_write(self, address: Address) -> bool:
        return self.writable or (self._repairs and bool(self.snapshot.recorded_uids(address)))

    def owns(self, address: Address, live: Manifest) -> bool:
        """Return whether nsdash owns the object. The address must be wanted or recorded: see `ownership.py`."""
        return is_ours(live) or live["metadata"]["uid"] in self.snapshot.recorded_uids(address)

    def all(self, kind: type[K], namespace: str) -> dict[str, K]:
        """Return the snapshot's objects by name, updated with what this round has read or written."""
        found = dict(self.snapshot.objects.typed(kind, namespace))
        for address, seen in self.seen_this_round.items():
            if isinstance(seen, kind) and self._cache_namespaces[address] == namespace:
                found[address.name] = seen
        return found

    @contextmanager
    def writing(self, addresses: Collection[Address]) -> Iterator[None]:
        names = [address.name for address in addresses]
        self._writing += names
        try:
            yield
        finally:
            for name in names:
                self._writing.remove(name)
            self._written.set()

    async def written(self, names: Collection[str]) -> None:
        """Wait while this round is writing an object of one of these names, but not for a write that hangs."""
        with suppress(TimeoutError), deadline_paused():
            async with asyncio.timeout(WRITE_WAIT_SECONDS):
                while not set(names).isdisjoint(self._writing):
                    self._written.clear()
                    await self._written.wait()

    async def find(self, address: Address) -> Manifest | None:
        """Read the object from the API server. Return None if the object or its kind does not exist."""
        collection = await self._collection(address)
        return await self.client.find(object_path(collection, address.name)) if collection else None

    async def read(self, wanted: Wanted) -> Manifest | None:
        raw = await self.find(wanted.address)
        return self._remember(wanted, raw) if raw else None

    async def create(self, wanted: Wanted) -> Manifest:
        path = await self._known_collection(wanted.address)
        return await self._send("POST", path, wanted, wanted.manifest)

    async def patch(self, wanted: Wanted, live: Manifest, changes: Manifest) -> Manifest:
        path = await self._path_of_ours(wanted.address, live)
        metadata = changes.get("metadata", {}) | {"resourceVersion": live["metadata"]["resourceVersion"]}
        return await self._send("PATCH", path, wanted, changes | {"metadata": metadata})

    async def replace(self, wanted: Wanted, live: Manifest, dropped: Iterable[str] = ()) -> Manifest:
        """Delete the object and create it again, keeping the labels and annotations that others added."""
        # Profiles are written by hand. Do not delete the old object if the server would refuse the new manifest.
        if wanted.content.profile:
            await self._dry_run_create(wanted)
        await self.check_same_namespace()
        await self.delete(wanted.address, live)
        metadata = dict(wanted.manifest["metadata"])
        for part in ("labels", "annotations"):
            before = (live["metadata"].get(part) or {}).items()
            carried = {key: value for key, value in before if f"metadata.{part}.{key}" not in dropped}
            metadata[part] = carried | (metadata.get(part) or {})
        return await self.create(Wanted.of(wanted.manifest | {"metadata": metadata}))

    async def delete(self, address: Address, live: Manifest) -> None:
        preconditions = {field: live["metadata"][field] for field in ("uid", "resourceVersion")}
        # Without the policy, some old kinds, such as a Job, leave their pods behind.
        options = {"preconditions": preconditions, "propagationPolicy": "Background"}
        await self.client.request("DELETE", await self._path_of_ours(address, live), options)

    async def read_namespace(self) -> Manifest | None:
        """Return the metadata of the namespace that has the tenant's name now, whatever its UID, or None."""
        raw = await self.client.find(f"/api/v1/namespaces/{self.snapshot.name}")
        return raw["metadata"] if raw else None

    async def check_same_namespace(self) -> Manifest:
        metadata = await self.read_namespace()
        if not metadata or metadata["uid"] != self.snapshot.uid or metadata.get("deletionTimestamp"):
            raise Waiting(WaitReason.NAMESPACE_CHANGED, "The namespace is being deleted.")
        return metadata

    async def may_have_pods(self) -> bool:
        """Return True if any pod in the tenant has not finished, or if nsdash is forbidden to list pods."""
        path = resource_path("v1", "pods", self.snapshot.name)
        try:
            async with aclosing(self.client.pages(path, RunningPod.kind.query, names_only=True)) as pages:
                async for page in pages:
                    if page["items"]:
                        return True
        except ApiError as error:
            if error.status != 403:
                raise
            return True
        return False

    async def _dry_run_create(self, wanted: Wanted) -> None:
        """Validate the manifest with a dry run. A 409 means that it is valid, since the server checks the name last."""
        path = await self._known_collection(wanted.address)
        try:
            await self.client.request("POST", f"{path}?dryRun=All&fieldValidation=Strict", labelled(wanted.manifest))
        except ApiError as error:
            if error.status != 409:
                raise

    async def _send(self, method: str, path: str, wanted: Wanted, body: Manifest) -> Manifest:
        assert self.may_write(wanted.address) and not wanted.fetch
        if profile_of(body):  # The server would drop a misspelt field, and the guard rail with it.
            path += "?fieldValidation=Strict"
        return self._remember(wanted, await self.client.request(method, path, labelled(body)))

    def _remember(self, wanted: Wanted, raw: Manifest) -> Manifest:
        address = wanted.address
        declared = declared_kind(address)
        if declared and (seen := project(declared, raw)):
            self.seen_this_round[address], self._cache_namespaces[address] = seen, filed_under(wanted.manifest)
        return raw

    async def _path_of_ours(self, address: Address, live: Manifest) -> str:
        if not self.owns(address, live):
            raise ApiError(409, "Conflict", f"{address.title} does not belong to nsdash")
        return object_path(await self._known_collection(address), address.name)

    async def _known_collection(self, address: Address) -> str:
        if collection := await self._collection(address):
            return collection
        message = f"The API server has no kind {address.kind} in {address.api_version}."
        fix = Fix("Install its CRD, or correct the apiVersion and kind.")
        raise Failure(FailureReason.KIND_NOT_FOUND, message, fix=fix, object=address.title)

    async def _collection(self, address: Address) -> str | None:
        if declared := declared_kind(address):
            return resource_path(address.api_version, declared.kind.plural, address.namespace)
        resource = await self.client.discovery.resource(address.api_version, address.kind)
        if resource is None:
            return None
        if resource.namespaced is not None and resource.namespaced != bool(address.namespace):
            need = "needs" if resource.namespaced else "is cluster-scoped, so it must not have"
            raise invalid_manifest(f"{address.title} {need} metadata.namespace.", address.title)
        return resource_path(address.api_version, resource.plural, address.namespace)
