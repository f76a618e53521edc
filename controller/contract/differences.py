"""Works out how one of nsdash's objects differs from its manifest, and what a write changed. It makes no requests.

After each write the inventory stores a hash of the manifest and a `Fingerprint` of the server's response. While the
manifest's hash is unchanged, any difference from that fingerprint is certain: someone else edited the object.

After an upgrade or an edit of the manifest there is no fingerprint to go by, so the live object is compared with the
manifest itself. A difference may then be only the server's rewriting, such as `2Gi` for `2048Mi`. The object is patched
anyway, and the response decides: a patch that changed nothing does not count as a repair.
"""

from typing import NamedTuple

from controller.contract import comparing
from controller.contract.inventory import InventoryItem
from controller.contract.wanted import Content
from controller.kube.kinds import MANAGED_BY, OWNER, is_ours, revision_of
from controller.kube.paths import Manifest

_OUR_LABEL = f"metadata.labels.{MANAGED_BY}"


class Fingerprint(NamedTuple):
    """An object's revision and a hash of each compared value, as the API server stored them."""

    revision: str
    form: dict[str, str]

    @classmethod
    def of(cls, actual: Manifest, form: comparing.Form, content: Content) -> "Fingerprint":
        # A Secret's values are not hashed, because a short password could be guessed from its hash.
        return cls(revision_of(actual), {} if content.is_secret else comparing.hashed(form))


class Effect(NamedTuple):
    detail: str  # What a write changed, in words. Empty if it changed nothing.
    fingerprint: Fingerprint


class Difference:
    def __init__(self, content: Content, live: Manifest, item: InventoryItem) -> None:
        self._content, self._live = content, live
        self.is_certain = bool(item.wanted) and item.wanted == content.hash
        self.dropped = {} if self.is_certain else comparing.no_longer_set(item.form, live, content)
        # nsdash's own label is in no manifest, and so is part of the form only while it is wrong.
        self._wrong_label = {} if is_ours(live) else {_OUR_LABEL: _label_of(live)}
        self.form = comparing.form_of(live, content) | self.dropped | self._wrong_label
        if self.is_certain:
            self.paths = comparing.differing(item.form, comparing.hashed(self.form))
        else:
            self.paths = comparing.differing(comparing.wanted_form(content), self.form)

    def sure_paths(self) -> list[str]:
        """Return the paths that certainly differ. Use this when nsdash may not send a patch to find out."""
        if self.is_certain:
            return self.paths
        return sorted({*comparing.surely_differing(self.form, self._content), *self.dropped, *self._wrong_label})

    def patch(self) -> Manifest:
        return comparing.patch_for(self._live, self._content, self.dropped)

    def effect_of(self, answer: Manifest) -> Effect:
        form = comparing.form_of(answer, self._content)
        detail = comparing.describe(comparing.differing(self.form, form), self.form, self._content)
        return Effect(detail, Fingerprint.of(answer, form, self._content))

    def in_words(self, paths: list[str]) -> str:
        """Describe a difference that is not repaired yet, for a Drift finding and the plan."""
        wanted = comparing.wanted_form(self._content) | {_OUR_LABEL: OWNER}
        return comparing.describe_drift(paths, self.form, wanted, self._content.kind)


def _label_of(live: Manifest) -> str:
    return str((live["metadata"].get("labels") or {}).get(MANAGED_BY, ""))
