"""How one object in the cluster is named, and how a write to it is described."""

from dataclasses import dataclass, field
from enum import StrEnum
from functools import lru_cache

from controller.basics.text import storable
from controller.contract.failures import Failure
from controller.findings import FailureReason, Fix
from controller.kube.kinds import LONGEST_NAME
from controller.kube.paths import Manifest, group_of


def invalid_manifest(message: str, title: str = "") -> Failure:
    fix = Fix("Correct the component's `objects`.")
    return Failure(FailureReason.INVALID_MANIFEST, message, fix=fix, object=title)


@dataclass(frozen=True, order=True)
class Address:
    """Two versions of one group address the same object, so only the group is compared."""

    kind: str
    name: str
    namespace: str  # "" for a cluster-scoped object.
    group: str
    api_version: str = field(compare=False)

    @classmethod
    @lru_cache(2048)
    def at(cls, api_version: str, kind: str, namespace: str, name: str) -> "Address":
        return cls(kind, name, namespace, group_of(api_version), api_version)

    @classmethod
    def of(cls, manifest: Manifest) -> "Address":
        """Each part is stored, so one that could not be is refused here, where it fails only its component."""
        try:
            metadata = manifest["metadata"]
            namespace = metadata.get("namespace") or ""
            address = _checked(manifest["apiVersion"], manifest["kind"], namespace, metadata["name"])
        except (KeyError, TypeError, AttributeError):
            address = None
        if address is None:
            raise invalid_manifest("One of its objects is not a dict with apiVersion, kind and metadata.name as text.")
        return address

    @property
    def title(self) -> str:
        return f"{self.kind}/{self.name}"


@lru_cache(2048)  # A round asks for each of its addresses several times.
def _checked(api_version: str, kind: str, namespace: str, name: str) -> Address | None:
    parts = (api_version, kind, namespace, name)
    are_plain = all(isinstance(part, str) and part.isprintable() and len(part) <= LONGEST_NAME for part in parts)
    return Address.at(*map(storable, parts)) if are_plain and api_version and kind and name else None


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
