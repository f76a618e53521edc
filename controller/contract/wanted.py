"""One object that a component wants, with all that follows from its manifest alone."""

import base64
from functools import cached_property

import msgspec

from controller.basics.digests import digest
from controller.contract.writes import Address
from controller.kube.kinds import MANAGED_BY, profile_of
from controller.kube.paths import Manifest


class Content:
    """What is wanted of an object, wherever it is. Tenants that want the same share one, so only read it.

    Each part is worked out on its first use, so that an odd manifest fails alone and stops no other.
    """

    def __init__(self, manifest: Manifest) -> None:
        self._manifest, self.kind = manifest, manifest["kind"]
        self.is_secret = (manifest["apiVersion"], manifest["kind"]) == ("v1", "Secret")

    @cached_property
    def profile(self) -> str:
        return profile_of(self._manifest)

    @cached_property
    def fields(self) -> Manifest:
        """The part that nsdash keeps in order. Its values are the manifest's own."""
        fields = dict(self._manifest)
        for name in ("apiVersion", "kind", "metadata", "status"):
            fields.pop(name, None)
        for part in ("labels", "annotations"):
            if given := self._manifest["metadata"].get(part):
                kept = {key: value for key, value in given.items() if key != MANAGED_BY}
                fields.setdefault("metadata", {})[part] = kept
        if self.is_secret and (texts := fields.pop("stringData", None)):  # The server moves it to `data`.
            encoded = {key: base64.b64encode(text.encode()).decode() for key, text in texts.items()}
            fields["data"] = (fields.get("data") or {}) | encoded
        return fields

    @cached_property
    def hash(self) -> str:
        """None is kept for a Secret, which is therefore read on every attach."""
        return "" if self.is_secret else digest(self.fields, 8)


class Wanted(msgspec.Struct, frozen=True):
    manifest: Manifest
    address: Address
    content: Content
    profile_version: str = ""

    @classmethod
    def of(cls, manifest: Manifest) -> "Wanted":
        return cls(manifest, Address.of(manifest), Content(manifest))

    def moved_to(self, namespace: str) -> "Wanted":
        manifest, here = self.manifest, self.address
        moved = manifest | {"metadata": manifest["metadata"] | {"namespace": namespace}}
        there = Address.at(here.api_version, here.kind, namespace, here.name)
        return Wanted(moved, there, self.content, self.profile_version)
