"""How an object of ours differs from what is wanted of it, and what a write then made of it. It sends nothing.

If the inventory has the form that the server gave this very manifest, a difference is certain. If not, as after an
upgrade or an edit to the manifest, a difference may be only one of spelling. Then the object is patched anyway and
the server's answer decides: a patch that changed nothing is no repair.
"""

from typing import NamedTuple

from controller.contract import comparing
from controller.contract.inventory import Item
from controller.contract.wanted import Content
from controller.kube.kinds import MANAGED_BY, is_ours, revision_of
from controller.kube.paths import Manifest

_OUR_LABEL = f"metadata.labels.{MANAGED_BY}"


class Fingerprint(NamedTuple):
    """What the inventory keeps of an object as the server has it."""

    revision: str
    form: dict[str, str]

    @classmethod
    def of(cls, actual: Manifest, form: comparing.Form, content: Content) -> "Fingerprint":
        # A short password could be guessed from a hash.
        return cls(revision_of(actual), {} if content.is_secret else comparing.hashed(form))


class Effect(NamedTuple):
    detail: str  # What a write changed, in words. Empty if it changed nothing.
    fingerprint: Fingerprint


class Difference:
    def __init__(self, content: Content, live: Manifest, item: Item) -> None:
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
        """For where nsdash may not write, and so has no answer of the server's to tell spelling from change."""
        if self.is_certain:
            return self.paths
        return sorted({*comparing.surely_differing(self.form, self._content), *self.dropped, *self._wrong_label})

    def patch(self) -> Manifest:
        return comparing.patch_for(self._live, self._content, self.dropped)

    def effect_of(self, answer: Manifest) -> Effect:
        form = comparing.form_of(answer, self._content)
        return Effect(self.in_words(comparing.differing(self.form, form)), Fingerprint.of(answer, form, self._content))

    def in_words(self, paths: list[str]) -> str:
        return comparing.describe(paths, self.form, self._content)


def _label_of(live: Manifest) -> str:
    return str((live["metadata"].get("labels") or {}).get(MANAGED_BY, ""))
