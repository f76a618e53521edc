"""One object that a component wants, with all that follows from its manifest alone."""

import base64

from controller.basics.digests import digest
from controller.contract.writes import Address
from controller.kube.kinds import MANAGED_BY, profile_of
from controller.kube.paths import Manifest


class Wanted:
    """Only read it, since its `fields` share their values with the manifest."""

    def __init__(self, manifest: Manifest, profile_version: str = "") -> None:
        self.manifest, self.address = manifest, Address.of(manifest)
        self.profile, self.profile_version = profile_of(manifest), profile_version
        self.is_secret = (manifest["apiVersion"], manifest["kind"]) == ("v1", "Secret")
        self.fields = _fields(manifest, is_secret=self.is_secret)  # The part that nsdash keeps in order.
        self._hash = ""

    @property
    def hash(self) -> str:
        """None is kept for a Secret, which is therefore read on every attach."""
        if not (self._hash or self.is_secret):
            self._hash = digest(self.fields, 8)
        return self._hash


def _fields(manifest: Manifest, *, is_secret: bool) -> Manifest:
    fields = dict(manifest)
    for name in ("apiVersion", "kind", "metadata", "status"):
        fields.pop(name, None)
    for part in ("labels", "annotations"):
        if given := manifest["metadata"].get(part):
            kept = fields.setdefault("metadata", {})[part] = dict(given)
            kept.pop(MANAGED_BY, None)
    if is_secret and (texts := fields.pop("stringData", None)):  # The server moves it to `data`.
        encoded = {key: base64.b64encode(text.encode()).decode() for key, text in texts.items()}
        fields["data"] = (fields.get("data") or {}) | encoded
    return fields
