"""How one object in the cluster is named, and how a write to it is described."""

from dataclasses import dataclass, field
from enum import StrEnum

from controller.contract.failures import Failure
from controller.findings import FailureReason, Fix
from controller.kube.paths import Manifest, group_of


@dataclass(frozen=True, order=True)
class Address:
    """Two versions of one group address the same object, so only the group is compared."""

    kind: str
    name: str
    namespace: str  # "" for a cluster-scoped object.
    group: str
    api_version: str = field(compare=False)

    @classmethod
    def at(cls, api_version: str, kind: str, namespace: str, name: str) -> "Address":
        return cls(kind, name, namespace, group_of(api_version), api_version)

    @classmethod
    def of(cls, manifest: Manifest) -> "Address":
        try:
            metadata = manifest["metadata"]
            parts = (manifest["apiVersion"], manifest["kind"], metadata.get("namespace") or "", metadata["name"])
        except (KeyError, TypeError, AttributeError):
            parts = (None, None, None, None)
        api_version, kind, _, name = parts
        if not (all(isinstance(part, str) for part in parts) and api_version and kind and name):
            message = "One of its objects is not a dict with apiVersion, kind and metadata.name as text."
            raise Failure(FailureReason.INVALID_MANIFEST, message, fix=Fix("Correct the component's `objects`."))
        return cls.at(*parts)

    @property
    def title(self) -> str:
        return f"{self.kind}/{self.name}"


class Action(StrEnum):
    CREATE = "create"
    UPDATE = "update"
    REPLACE = "replace"  # Delete and create, for a field that cannot be changed.
    DELETE = "delete"
    # Only a plan has these.
    KEEP = "keep"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Write:
    """One that was made, or that would be."""

    action: Action
    address: Address
    detail: str = ""
    repair: bool = False  # It undoes what someone else did. Otherwise, what the component wants has changed.

    def describe(self, tenant: str) -> str:
        text = self.address.title
        if self.address.namespace not in ("", tenant):
            text += f" in {self.address.namespace}"
        return f"{text} ({self.detail})" if self.detail else text
