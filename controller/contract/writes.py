"""How one object in the cluster is named, and how a write to it is described."""

from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

import msgspec

from controller.contract.failures import Failure
from controller.findings import FailureReason, Fix
from controller.kube.kinds import LONGEST_NAME
from controller.kube.paths import Manifest, group_of


def invalid_manifest(message: str, title: str = "") -> Failure:
    fix = Fix("Correct the component's `objects`.")
    return Failure(FailureReason.INVALID_MANIFEST, message, fix=fix, object=title)


class _Identity(NamedTuple):
    kind: str
    name: str
    namespace: str  # "" for a cluster-scoped object.
    group: str


class Address(_Identity):
    """Two versions of one group address the same object, so the version is no part of what is compared."""

    api_version: str

    @classmethod
    @lru_cache(2048)  # A round asks for each of its addresses several times.
    def at(cls, api_version: str, kind: str, namespace: str, name: str) -> "Address":
        address = cls(kind, name, namespace, group_of(api_version))
        address.api_version = api_version
        return address

    @classmethod
    def of(cls, manifest: Manifest) -> "Address":
        """Each part is stored, so one that could not be is refused here, where it fails only its component."""
        try:
            metadata = manifest["metadata"]
            api_version, kind, name = manifest["apiVersion"], manifest["kind"], metadata["name"]
            parts = (api_version, kind, metadata.get("namespace") or "", name)
            are_plain = "".join(parts).isprintable() and max(map(len, parts)) <= LONGEST_NAME
        except (KeyError, TypeError, AttributeError):
            are_plain = False
        if not (are_plain and api_version and kind and name):
            raise invalid_manifest("One of its objects is not a dict with apiVersion, kind and metadata.name as text.")
        return cls.at(*map(str.__str__, parts))  # Plain text, even of a subclass.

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
