"""An object that a component wants, and the values derived from its manifest."""

import base64
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property

from controller.basics.digests import digest
from controller.contract.writes import Address
from controller.kube.kinds import MANAGED_BY, profile_of
from controller.kube.paths import Manifest


class Content:
    """The part of a manifest that nsdash compares and repairs.

    The properties are lazy, so that a malformed manifest fails only its own object.
    """

    def __init__(self, manifest: Manifest, known_hash: str = "") -> None:
        self._manifest, self.kind, self._known_hash = manifest, manifest["kind"], known_hash
        self.is_secret = (manifest["apiVersion"], manifest["kind"]) == ("v1", "Secret")

    @cached_property
    def profile(self) -> str:
        return profile_of(self._manifest)

    @cached_property
    def fields(self) -> Manifest:
        """The fields to compare. They share their values with the manifest, so do not modify them."""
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
        """A hash of the fields. It is empty for a Secret, which is therefore read on every attach."""
        return "" if self.is_secret else self._known_hash or digest(self.fields, 8)


@dataclass(frozen=True)
class Wanted:
    manifest: Manifest
    address: Address
    content: Content
    may_create: bool = True  # False for an object that is repaired only for as long as it exists.
    # Fetches the real manifest when `manifest` is a stub, because the database may not store the real content.
    fetch: Callable[[], Awaitable[Manifest]] | None = None

    @classmethod
    def of(cls, manifest: Manifest) -> "Wanted":
        return cls(manifest, Address.of(manifest), Content(manifest))

    async def with_full_manifest(self) -> "Wanted":
        """Return this object with its real manifest, which is fetched if `manifest` is a stub.

        The result keeps the stub's hash, so that the next round can tell without a request that nothing has changed.
        """
        if self.fetch is None:
            return self
        manifest = await self.fetch()
        return Wanted(manifest, self.address, Content(manifest, self.content.hash), self.may_create)
