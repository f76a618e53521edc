"""Reads typed values out of an object as the API server sent it.

Tenants write these objects, and an old CRD validates little, so any field may be absent, null or of the wrong type.
A strict decoder would reject the whole object for one such field. Here the field reads as empty and its path is added
to `invalid`, so the rest of the object is still judged and a finding can name the bad field.

`text` and `log` also mask credentials, except in the fields that identify an object or a route. `value`, `mapping` and
`sequence` mask nothing, so store only names and numbers from what they return.
"""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import Any, TypeVar

from controller.basics.masking import MASK
from controller.basics.redaction import mask_credentials
from controller.basics.text import storable

T = TypeVar("T")

MAX_TIMESTAMP = 253402300799  # The last second that a datetime can hold.
MAX_TEXT_LENGTH = 6000  # Longer text is cut before masking, so that a tenant's megabytes cannot stall the watches.

# Objects and routes are matched by these fields, so they are never altered.
_IDENTIFIERS = {"apiVersion", "kind", "name", "namespace", "uid", "key", "host", "path", "prefix", "relativeurl"}
_NAME_OR_WORD = re.compile(r"[a-z0-9.-]{0,253}|[A-Za-z]{1,30}")
_IMAGE = re.compile(r"[\w.-]++(?::\d++)?(?:/[a-z0-9._-]++)*(?::[\w.-]++)?(?:@sha\d++:[0-9a-f]++)?")
_FIRST_WORD = re.compile(r"[^\s,]*+")


def safe_text(field: str, text: str) -> str:
    """A field's text, cut to a safe length and with credentials masked. Names and image references stay unchanged."""
    if field in _IDENTIFIERS or _NAME_OR_WORD.fullmatch(text):
        return text
    if ("image" in field.lower() or field == "reference") and _IMAGE.fullmatch(text):
        return text
    if len(text) > MAX_TEXT_LENGTH:
        text = _without_last_word(text[:MAX_TEXT_LENGTH]) + "…"
    return mask_credentials(text)


def without_first_word(text: str) -> str:
    """Use it on text whose start was cut off. The first word may be half a credential, which no pattern would find."""
    return _FIRST_WORD.sub("", text, count=1)


def _without_last_word(text: str) -> str:
    # The text is reversed because a pattern that is anchored at the end would take quadratic time.
    return without_first_word(text[::-1])[::-1]


class Reader:
    """Reads the fields of one object by dotted path, such as `spec.environment.name`."""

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
        """The end of a long text, with credentials masked. The strings in `hidden` are masked too."""
        text = (self.value(path, str) or "").rstrip()
        if len(text) > MAX_TEXT_LENGTH:
            text = "…" + without_first_word(text[-MAX_TEXT_LENGTH:])
        for secret in hidden:
            text = text.replace(secret, MASK)
        return mask_credentials(text)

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
        """A timestamp as seconds since 1970, or 0 if it is absent or malformed."""
        try:
            seconds = int(datetime.fromisoformat(self.value(path, str) or "").timestamp())
        except (ValueError, OverflowError):
            return 0
        return min(max(0, seconds), MAX_TIMESTAMP)
