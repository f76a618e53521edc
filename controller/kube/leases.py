"""The Lease that names the one nsdash which writes to a cluster. `leader/cluster_lease.py` has the rules."""

from dataclasses import dataclass
from datetime import UTC, datetime

from controller.kube.interface import ApiClient
from controller.kube.paths import Manifest, object_path, resource_path
from controller.kube.reader import Reader

# The Lease's place is not a setting, because two installs with different settings must still find each other.
GROUP, NAMESPACE, NAME = "coordination.k8s.io", "kube-system", "nsdash"
TITLE = f"{NAMESPACE}/{NAME}"
PATH = object_path(resource_path(f"{GROUP}/v1", "leases", NAMESPACE), NAME)
VERBS = ("get", "create", "update")
DURATION = 30  # Seconds. It is longer than a worker needs to take over from a leader that was killed.
_DATABASE, _REVISION, _DASHBOARD = "nsdash.io/database", "nsdash.io/revision", "nsdash.io/dashboard"


@dataclass(frozen=True)
class WriterLease:
    holder: str  # The leader's host name. It is empty once the Lease has been released.
    database: str
    revision: int
    dashboard: str
    renewed_at: datetime
    resource_version: str = ""
    seconds: int = DURATION

    def __str__(self) -> str:
        host = f"host {self.holder}" if self.holder else "stopped just now"
        return f"{host}, database {self.database[:8]}" + (f", dashboard {self.dashboard}" if self.dashboard else "")

    @classmethod
    def of(cls, manifest: Manifest) -> "WriterLease":
        raw = Reader(manifest)
        annotations = raw.mapping("metadata.annotations")
        revision = annotations.get(_REVISION, "")
        return cls(
            holder=raw.text("spec.holderIdentity")[:200],
            database=annotations.get(_DATABASE, "")[:64] or "unknown",
            revision=int(revision) if revision.isascii() and revision.isdecimal() and len(revision) < 18 else 0,
            dashboard=annotations.get(_DASHBOARD, "")[:200],
            renewed_at=datetime.fromtimestamp(raw.time("spec.renewTime"), UTC),
            resource_version=raw.text("metadata.resourceVersion"),
            seconds=raw.number("spec.leaseDurationSeconds") or DURATION,
        )


async def read(client: ApiClient) -> WriterLease | None:
    found = await client.find(PATH)
    return WriterLease.of(found) if found else None


async def write(client: ApiClient, lease: WriterLease) -> WriterLease:
    """Create or update the Lease. A PUT can create a Lease too, and unlike a POST, RBAC can limit it to one name.

    The server answers with an error if someone else has created or changed the Lease since `read`.
    """
    annotations = {_DATABASE: lease.database, _REVISION: str(lease.revision), _DASHBOARD: lease.dashboard}
    metadata = {
        "name": NAME,
        "namespace": NAMESPACE,
        "resourceVersion": lease.resource_version,
        "annotations": annotations,
    }
    spec = {
        "holderIdentity": lease.holder,
        "leaseDurationSeconds": lease.seconds,
        "renewTime": f"{lease.renewed_at.astimezone(UTC):%Y-%m-%dT%H:%M:%S.%fZ}",
    }
    manifest = {"apiVersion": f"{GROUP}/v1", "kind": "Lease", "metadata": metadata, "spec": spec}
    return WriterLease.of(await client.request("PUT", PATH, manifest))
