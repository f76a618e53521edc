"""One object that a component wants, with all that follows from its manifest alone."""

import base64
from functools import cached_property

from controller.basics.digests import digest
from controller.contract.writes import Address
from controller.kube.kinds import MANAGED_BY, profile_of
from controller.kube.paths import Manifest


class Wanted:
    """Each part is worked out on its first use, so that an odd manifest fails alone and stops no other."""

    def __init__(self, manifest: Manifest, profile_version: str = "") -> None:
        self.manifest, self.address, self.profile_version = manifest, Address.of(manifest), profile_version
        self.is_secret = (manifest["apiVersion"], manifest["kind"]) == ("v1", "Secret")

    @cached_property
    def profile(self) -> str:
        return profile_of(self.manifest)

    @cached_property
    def fields(self) -> Manifest:
        """The part that nsdash keeps in order. Only read it: its values are the manifest's own."""
        fields = dict(self.manifest)
        for name in ("apiVersion", "kind", "metadata", "status"):
            fields.pop(name, None)
        for part in ("labels", "annotations"):
            if given := self.manifest["metadata"].get(part):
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
