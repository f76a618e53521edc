"""Reads typed values out of an object as the API server sent it.

Tenants write these objects, and an old CRD checks little, so any field may be absent, null or of the
wrong type. A strict decoder would reject the whole object for one such field. Here the field reads as
empty and its path is noted, so the rest is still judged and the finding can name what did not fit.
"""

from datetime import datetime
from typing import Any, TypeVar

from controller.basics.text import storable

T = TypeVar("T")

LATEST_TIME = 253402300799  # The last second that a datetime can hold.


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
        return storable(self.value(path, str) or "")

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
            seconds = int(datetime.fromisoformat(self.text(path)).timestamp())
        except (ValueError, OverflowError):
            return 0
        return min(max(0, seconds), LATEST_TIME)
