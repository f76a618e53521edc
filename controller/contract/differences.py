"""How an object of ours differs from what is wanted of it, and what a write then made of it. It sends nothing.

If the inventory has the form that the server gave this very manifest, a difference is certain. If not, as after an
upgrade or an edit to the manifest, a difference may be only one of spelling. Then the object is patched anyway and
the server's answer decides: a patch that changed nothing is no repair.

None of this depends on where the object is, and an edit of a profile asks the same of most tenants. So those whose
objects are alike share one `Difference`.
"""

from functools import cached_property, lru_cache
from typing import NamedTuple

import orjson

from controller.contract import comparing
from controller.contract.inventory import Item
from controller.contract.wanted import Content
from controller.kube.kinds import revision_of
from controller.kube.paths import Manifest


class Fingerprint(NamedTuple):
    """What the inventory keeps of an object as the server has it."""

    revision: str
    form: dict[str, str]

    @classmethod
    def of(cls, actual: Manifest, form: comparing.Form, content: Content) -> "Fingerprint":
        if content.is_secret:  # A short password could be guessed from a hash.
            return cls(actual["metadata"]["resourceVersion"], {})
        return cls(revision_of(actual), comparing.hashed(form))


class Effect(NamedTuple):
    detail: str  # What a write changed, in words. Empty if it changed nothing.
    fingerprint: Fingerprint


class Difference:
    """Only read it. `was_wanted` and `form_then` are the inventory's."""

    def __init__(self, content: Content, live: Manifest, was_wanted: str, form_then: dict[str, str]) -> None:
        self._content, self._live = content, live
        self._last_effect: Effect | None = None
        self.is_certain = bool(was_wanted) and was_wanted == content.hash
        self.dropped = {} if self.is_certain else comparing.no_longer_set(form_then, live, content)
        self.form = comparing.form_of(live, content) | self.dropped
        if self.is_certain:
            self.paths = comparing.differing(form_then, comparing.hashed(self.form))
        else:
            self.paths = comparing.differing(comparing.wanted_form(content), self.form)

    @classmethod
    def of(cls, content: Content, live: Manifest, item: Item) -> "Difference":
        if not content.profile or content.is_secret:
            return cls(content, live, item.wanted, item.form)
        metadata = {part: live["metadata"].get(part) for part in ("labels", "annotations")}
        anywhere = orjson.dumps(live | {"metadata": metadata, "status": None})
        return _shared(content, anywhere, item.wanted, tuple(item.form.items()))

    @cached_property
    def detail(self) -> str:
        return self.in_words(self.paths)

    def sure_paths(self) -> list[str]:
        """For where nsdash may not write, and so has no answer of the server's to tell spelling from change."""
        if self.is_certain:
            return self.paths
        return sorted({*comparing.surely_differing(self.form, self._content), *self.dropped})

    @cached_property
    def patch(self) -> Manifest:
        return comparing.patch_for(self._live, self._content, self.dropped)

    def effect_of(self, answer: Manifest) -> Effect:
        if self._last_effect is None or self._last_effect.fingerprint.revision != revision_of(answer):
            form = comparing.form_of(answer, self._content)
            changed = comparing.differing(self.form, form)
            self._last_effect = Effect(self.in_words(changed), Fingerprint.of(answer, form, self._content))
        return self._last_effect

    def in_words(self, paths: list[str]) -> str:
        return comparing.describe(paths, self.form, self._content)


@lru_cache(16)
def _shared(content: Content, live: bytes, was_wanted: str, form_then: tuple[tuple[str, str], ...]) -> Difference:
    return Difference(content, orjson.loads(live), was_wanted, dict(form_then))
