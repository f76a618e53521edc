"""Where TenantStatuses are in the API, and what the leader keeps of each in order to tell if it must be written."""

from typing import Self

from controller.basics.digests import digest
from controller.kube.kinds import Kind, KubeObject
from controller.kube.objects import LAST_APPLIED
from controller.kube.paths import Manifest, object_path, resource_path
from controller.kube.reader import Reader

GROUP, PLURAL, NAME = "nsdash.io", "tenantstatuses", "nsdash"
API_VERSION = f"{GROUP}/v1alpha1"
RESOURCE = f"{PLURAL}.{GROUP}"


def collection(namespace: str) -> str:
    return resource_path(API_VERSION, PLURAL, namespace)


def path(namespace: str) -> str:
    return object_path(collection(namespace), NAME)


def finding_keys(status: Manifest) -> dict[str, str]:
    """The reason of each listed finding, by a hash that identifies the finding."""
    return {
        digest([each.get("severity"), each.get("reason"), each.get("object")], 6): str(each.get("reason"))[:100]
        for each in status.get("findings") or ()
    }


class TenantStatus(KubeObject):
    """No component reads this kind, and the database has no copy of it. So trouble with it affects no verdict."""

    # With no plural, discovery is asked first. So a CRD that is absent is not mistaken for a missing right.
    kind = Kind(API_VERSION, "TenantStatus", crd=True, field_selector=f"metadata.name={NAME}")

    generation: int = 1
    resource_version: str = ""
    applied: bool = False  # Someone has applied a manifest of it, as kubectl, Argo CD and Flux do.
    status_hash: str = ""
    conditions: dict[str, tuple[str, str]] = {}  # The status and the lastTransitionTime of each, by its type.
    findings: dict[str, str] = {}  # As `finding_keys` gives them.

    @classmethod
    def read(cls, raw: Reader) -> Self:
        metadata, status = raw.raw["metadata"], raw.raw.get("status") or {}
        writers = metadata.get("managedFields") or ()
        return cls(
            generation=metadata.get("generation", 1),
            resource_version=metadata["resourceVersion"],
            applied=LAST_APPLIED in (metadata.get("annotations") or {})
            or any(each.get("operation") == "Apply" and not each.get("subresource") for each in writers),
            status_hash=digest(status),
            conditions={
                each["type"][:100]: (each["status"], each.get("lastTransitionTime", ""))
                for each in status.get("conditions") or ()
            },
            findings=finding_keys(status),
        )

    def is_true(self, condition: str) -> bool:
        return self.conditions.get(condition, ("", ""))[0] == "True"
