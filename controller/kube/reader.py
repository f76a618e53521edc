"""Reads typed values out of an object as the API server sent it.

Tenants write these objects, and an old CRD checks little, so any field may be absent, null or of the
wrong type. A strict decoder would reject the whole object for one such field. Here the field reads as
empty and its path is noted, so the rest is still judged and the finding can name what did not fit.

This is also where an object's text loses its credentials. `text` and `log` take them out of every field but those that
identify something. `value`, `mapping` and `sequence` give what the server sent, so keep only names and numbers of that.
"""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import Any, TypeVar

from controller.basics.credentials import without_credentials
from controller.basics.masking import MASK
from controller.basics.text import storable

T = TypeVar("T")

LATEST_TIME = 253402300799  # The last second that a datetime can hold.
LONGEST_READ = 6000  # Of one text. Less is kept, and a tenant's megabytes must not hold up the watches.

# Objects and routes are matched by these fields, so they are never altered.
_IDENTIFIERS = {"apiVersion", "kind", "name", "namespace", "uid", "key", "host", "path", "prefix", "relativeurl"}
_NAME_OR_WORD = re.compile(r"[a-z0-9.-]{0,253}|[A-Za-z]{1,30}")
_IMAGE = re.compile(r"[\w.-]++(?::\d++)?(?:/[a-z0-9._-]++)*(?::[\w.-]++)?(?:@sha\d++:[0-9a-f]++)?")
_FIRST_WORD = re.compile(r"[^\s,]*+")


def safe_text(field: str, text: str) -> str:
    """What may be kept of the text of a field with this name."""
    if field in _IDENTIFIERS or _NAME_OR_WORD.fullmatch(text):
        return text
    if ("image" in field.lower() or field == "reference") and _IMAGE.fullmatch(text):
        return text
    if len(text) > LONGEST_READ:
        text = without_first_word(text[:LONGEST_READ][::-1])[::-1] + "…"
    return without_credentials(text)


def without_first_word(text: str) -> str:
    """For text that was cut, where the word at the cut may be half of a credential."""
    return _FIRST_WORD.sub("", text, count=1)


class Reader:
    """Paths are dotted, as in `spec.environment.name`."""

    def __init__(self, raw: dict[str, Any], invalid: list[str] | None = None) -> None:
        self.raw = raw
        self.invalid = [] if invalid is None else invalid

    def value(self, path: str, kind: type[T]) -> T | None:
        node: Any = self.raw
        for step in path.split("."):
            if not isinstance(node, dict):
                self.invalid.append(path)
                return None
            node = node.get(step)
            if node is None:
                return None
        if type(node) is kind:
            return node
        self.invalid.append(path)
        return None

    def text(self, path: str) -> str:
        text = self.value(path, str)
        return storable(safe_text(path.rpartition(".")[2], text)) if text else ""

    def log(self, path: str, hidden: Iterable[str] = ()) -> str:
        """The last part of a long text. `hidden` are strings that the caller knows to be secret."""
        text = (self.value(path, str) or "").rstrip()
        if len(text) > LONGEST_READ:
            text = "…" + without_first_word(text[-LONGEST_READ:])
        for secret in hidden:
            text = text.replace(secret, MASK)
        return without_credentials(text)

    def number(self, path: str) -> int:
        return self.value(path, int) or 0

    def mapping(self, path: str) -> dict[str, Any]:
        return self.value(path, dict) or {}

    def sequence(self, path: str) -> list[Any]:
        return self.value(path, list) or []

    def each(self, path: str) -> list["Reader"]:
        """A reader for each object in a list."""
        return [Reader(item, self.invalid) for item in self.sequence(path) if isinstance(item, dict)]

    def label(self, key: str) -> str:
        return str(self.mapping("metadata.labels").get(key, ""))

    def time(self, path: str) -> int:
        """Seconds since 1970, or 0."""
        try:
            seconds = int(datetime.fromisoformat(self.value(path, str) or "").timestamp())
        except (ValueError, OverflowError):
            return 0
        return min(max(0, seconds), LATEST_TIME)
