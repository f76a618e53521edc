"""How one object in the cluster is named, and how a write to it is described."""

from dataclasses import dataclass, field
from enum import StrEnum

import msgspec

from controller.contract.failures import Failure
from controller.findings import FailureReason, Fix
from controller.kube.kinds import LONGEST_NAME
from controller.kube.paths import Manifest, group_of


def invalid_manifest(message: str, title: str = "") -> Failure:
    fix = Fix("Correct the component's `objects`.")
    return Failure(FailureReason.INVALID_MANIFEST, message, fix=fix, object=title)


@dataclass(frozen=True, order=True)
class Address:
    """Identifies one object in the cluster.

    Every version of an API group serves the same objects, so equality, hashing and ordering ignore `api_version`.
    """

    kind: str
    name: str
    namespace: str  # "" for a cluster-scoped object.
    group: str
    api_version: str = field(compare=False)

    @classmethod
    def at(cls, api_version: str, kind: str, namespace: str, name: str) -> "Address":
        return cls(kind=kind, name=name, namespace=namespace, group=group_of(api_version), api_version=api_version)

    @classmethod
    def of(cls, manifest: Manifest) -> "Address":
        """Return a manifest's address, or raise a `Failure` if the database could not store that address.

        Refusing the address here fails only the component that supplied the manifest.
        """
        try:
            metadata = manifest["metadata"]
            api_version, kind, name = manifest["apiVersion"], manifest["kind"], metadata["name"]
            parts = (api_version, kind, metadata.get("namespace") or "", name)
            are_plain = "".join(parts).isprintable() and max(map(len, parts)) <= LONGEST_NAME
        except (KeyError, TypeError, AttributeError):
            are_plain = False
        if not (are_plain and api_version and kind and name):
            raise invalid_manifest(
                "One of the component's objects is not a dict with apiVersion, kind and metadata.name as text."
            )
        return cls.at(*map(str.__str__, parts))  # Converts subclasses of str to plain str.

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


class Write(msgspec.Struct, frozen=True):
    """A write that nsdash sent to the API server, or would send if it were allowed to."""

    action: Action
    address: Address
    detail: str = ""
    repair: bool = False  # True if it undoes someone else's change, False if the component's manifest changed.

    def describe(self, tenant: str) -> str:
        text = self.address.title
        if self.address.namespace not in ("", tenant):
            text += f" in {self.address.namespace}"
        return f"{text} ({self.detail})" if self.detail else text
