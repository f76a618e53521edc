"""The cluster as one round of components sees and changes it. Ownership is enforced here alone."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from controller.components.changes import Change, Key, existing, fields_of, key_of, needed
from controller.components.contract import Failure, Waiting
from controller.components.snapshot import Snapshot
from controller.kube.errors import ApiError
from controller.kube.paths import Manifest, collection_of, collection_path, path_of
from controller.kube.projection import MANAGED_BY, OWNER, Projection, is_ours, project
from controller.streams import OWNED

if TYPE_CHECKING:
    from controller.kube.client import KubeClient

T = TypeVar("T")
Report = Callable[[Change], None]

ROLES_COMMAND = "nsdash manifests --roles-only | kubectl apply -f -"
CHECK_LASTS = 10  # A delete that has waited longer is given up, since the label may be back by then.
_RACES = 3
_SETTLING = 0.5


async def together(calls: Iterable[Awaitable[T]]) -> list[T]:
    """Like gather, but it lets every call end before it raises, so no write goes unrecorded."""
    results = []
    for result in await asyncio.gather(*calls, return_exceptions=True):
        if isinstance(result, BaseException):
            raise result
        results.append(result)
    return results


def labelled(manifest: Manifest) -> Manifest:
    metadata = manifest["metadata"]
    return manifest | {"metadata": metadata | {"labels": metadata.get("labels", {}) | {MANAGED_BY: OWNER}}}


class Workspace:
    def __init__(self, client: "KubeClient", snapshot: Snapshot, *, writable: bool) -> None:
        self.client, self.snapshot, self.writable = client, snapshot, writable
        self.blocked: list[Manifest] = []
        self._fresher: dict[Key, Projection] = {}  # What this round saw, which the watch has yet to.
        self._writing = 0
        self._written = asyncio.Event()

    def find(self, manifest: Manifest) -> Projection | None:
        return self._fresher.get(key_of(manifest)) or existing(self.snapshot, manifest)

    def all(self, kind: str, namespace: str) -> dict[str, Projection]:
        found = {each["name"]: each for each in self.snapshot.all(kind, namespace)}
        return found | {key[2]: each for key, each in self._fresher.items() if key[:2] == (namespace, kind)}

    async def settled(self) -> None:
        """Wait for the writes that this round has under way, but not for one that hangs."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_SETTLING):
                while self._writing:
                    self._written.clear()
                    await self._written.wait()

    async def ensure(self, manifests: list[Manifest], report: Report) -> None:
        # Unwatched kinds are never in the snapshot, so they are read each time.
        for manifest in manifests:
            if manifest["kind"] not in OWNED:
                await self._read(manifest)
        wanted = [(m, change) for m in manifests if (change := needed(m, self.find(m)))]
        if not self.writable:
            for manifest, change in wanted:
                self.blocked.append(manifest)
                report(change)
            return
        self._writing += 1
        try:
            # Roles come first: without one, a binding would look finished and grant nothing.
            for roles in (True, False):
                if now := [(m, change) for m, change in wanted if (m["kind"] == "ClusterRole") == roles]:
                    await together(self._converge(m, change, report) for m, change in now)
        finally:
            self._writing -= 1
            self._written.set()

    async def remove(self, manifests: list[Manifest], report: Report) -> None:
        manifests = [manifest for manifest in manifests if self._may_delete_in(manifest)]
        # Read live: the watch may not yet have shown what an earlier round created.
        live = await together(self.client.find(path_of(manifest)) for manifest in manifests)
        ours = [(m, raw) for m, raw in zip(manifests, live, strict=True) if raw and is_ours(raw)]
        if not ours or not await self._still_unwanted():
            return
        if self.writable:
            try:
                async with asyncio.timeout(CHECK_LASTS):
                    await together(self._delete(manifest, raw, report) for manifest, raw in ours)
            except TimeoutError:
                raise ApiError(0, "ApiUnreachable", "The API server was too slow to delete safely.") from None
        else:
            for manifest, _ in ours:
                report(Change("delete", key_of(manifest)))

    async def _converge(self, manifest: Manifest, planned: Change, report: Report) -> None:
        for attempt in range(_RACES):
            try:
                raw = None if planned.action == "create" and not attempt else await self._read(manifest)
                if change := needed(manifest, raw and self.find(manifest)):
                    await self._write(manifest, change, raw)
                    report(change)
                return
            except ApiError as error:
                if error.status != 409 or attempt == _RACES - 1:
                    raise _explained(error, manifest) from None

    async def _write(self, manifest: Manifest, change: Change, raw: Manifest | None) -> None:
        if raw and change.action == "update":
            # The version makes sure that the object still has our label.
            patch = fields_of(manifest) | {"metadata": {"resourceVersion": raw["metadata"]["resourceVersion"]}}
            self._saw(manifest, await self.client.request("PATCH", path_of(manifest), patch))
            return
        if raw:
            self._check_same(await self._read_namespace())
            await self.client.request("DELETE", path_of(manifest), _preconditions(raw))
            added = {part: raw["metadata"].get(part, {}) for part in ("labels", "annotations")}
            manifest = manifest | {"metadata": added | manifest["metadata"]}
        self._saw(manifest, await self.client.request("POST", collection_of(manifest), labelled(manifest)))

    async def _delete(self, manifest: Manifest, raw: Manifest, report: Report) -> None:
        change = Change("delete", key_of(manifest))
        if not raw["metadata"].get("deletionTimestamp"):
            try:
                await self.client.request("DELETE", path_of(manifest), _preconditions(raw))
            except ApiError as error:
                if error.status == 404:
                    return
                raise
            report(change)
        if finalizers := raw["metadata"].get("finalizers"):
            raise Waiting(
                "DeletionPending",
                f"{change.object} is waiting for its finalizer {', '.join(finalizers)}.",
                fix="Check that the controller that owns the finalizer is running.",
                object=change.object,
            )

    def _may_delete_in(self, manifest: Manifest) -> bool:
        namespace = manifest["metadata"].get("namespace")
        if namespace == self.snapshot.name:
            return not self.snapshot.gone
        return not (namespace and (self.snapshot.get("Namespace", namespace, namespace) or {}).get("deleting"))

    async def _still_unwanted(self) -> bool:
        """False if a new namespace of the same name has taken these objects over."""
        metadata = await self._read_namespace()
        wanted = metadata and self.snapshot.config.wanted_by(self.snapshot.name, metadata.get("labels") or {})
        if self.snapshot.gone:
            return not wanted
        self._check_same(metadata)
        if wanted:
            raise Waiting("NamespaceChanged", "The namespace has its label again.")
        return True

    async def _read_namespace(self) -> Manifest | None:
        raw = await self.client.find(f"{collection_path('v1', 'Namespace')}/{self.snapshot.name}")
        return raw and raw["metadata"]

    def _check_same(self, metadata: Manifest | None) -> None:
        if not metadata or metadata["uid"] != self.snapshot.uid or metadata.get("deletionTimestamp"):
            raise Waiting("NamespaceChanged", "The namespace is being deleted.")

    async def _read(self, manifest: Manifest) -> Manifest | None:
        if raw := await self.client.find(path_of(manifest)):
            self._saw(manifest, raw)
        return raw

    def _saw(self, manifest: Manifest, raw: Manifest) -> None:
        stream = OWNED.get(manifest["kind"])
        projection = project(stream.kind, stream.projector, raw) if stream else None
        self._fresher[key_of(manifest)] = projection or raw | {
            "ours": is_ours(raw),
            "uid": raw["metadata"]["uid"],
        }


def _preconditions(raw: Manifest) -> Manifest:
    return {"preconditions": {field: raw["metadata"][field] for field in ("uid", "resourceVersion")}}


def _explained(error: ApiError, manifest: Manifest) -> Exception:
    kind, name = manifest["kind"], manifest["metadata"]["name"]
    namespace = manifest["metadata"].get("namespace")
    if error.status == 404 and f'namespaces "{namespace}"' in str(error):
        return Failure(
            "NamespaceNotFound",
            f"{kind} {name} belongs in the namespace {namespace}, which does not exist.",
            fix=f"kubectl create namespace {namespace}",
            object=f"Namespace/{namespace}",
        )
    if error.status == 403 and kind == "ClusterRole":
        return Failure(
            "ClusterRoleMissing",
            f"ClusterRole {name} is missing or was edited, and nsdash is forbidden to write it. "
            f"As a cluster administrator, run: {ROLES_COMMAND}",
            fix=ROLES_COMMAND,
            object=f"ClusterRole/{name}",
        )
    return error
