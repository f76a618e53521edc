"""Cuts each watched object down to the few fields that nsdash judges.

A projection is a plain dict with `kind`, `namespace`, `name`, `uid` and `created`. Tenants write
these objects, so any field may be absent, null or of the wrong type; one of the wrong type is left
out and named under `invalid`.
"""

from collections.abc import Callable
from datetime import datetime
from typing import Any, TypeVar

from controller.text import storable

Projection = dict[str, Any]
T = TypeVar("T")

MANAGED_BY = "app.kubernetes.io/managed-by"
OWNER = "nsdash"
LATEST_TIME = 253402300799  # The last second that a datetime can hold.


class Reader:
    """Reads dotted paths from raw JSON and collects what had the wrong type."""

    def __init__(self, raw: dict[str, Any], invalid: list[str] | None = None) -> None:
        self.raw = raw
        self.invalid = [] if invalid is None else invalid

    def value(self, path: str, kind: type[T]) -> T | None:
        node: Any = self.raw
        for step in path.split("."):
            if not isinstance(node, dict):
                break
            node = node.get(step)
            if node is None:
                return None
        else:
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
        return [Reader(item, self.invalid) for item in self.sequence(path) if isinstance(item, dict)]

    def time(self, path: str) -> int:
        try:
            return min(max(0, int(datetime.fromisoformat(self.text(path)).timestamp())), LATEST_TIME)
        except (ValueError, OverflowError):
            return 0

    def conditions(self) -> list[dict[str, str]]:
        fields = ("type", "status", "reason", "message")
        return [{name: condition.text(name) for name in fields} for condition in self.each("status.conditions")]


Projector = Callable[[Reader], Projection | None]


def project(kind: str, projector: Projector, raw: dict[str, Any]) -> Projection | None:
    """None for an object that is of no interest."""
    reader = Reader(raw)
    fields = projector(reader)
    if fields is None:
        return None
    metadata = raw["metadata"]
    projection = {
        "kind": kind,
        "namespace": metadata.get("namespace", ""),
        "name": storable(metadata["name"], 300),  # RBAC names have no limit, but an index key has.
        "uid": metadata.get("uid", ""),
        "created": reader.time("metadata.creationTimestamp"),
        **fields,
    }
    if is_ours(raw):
        projection["ours"] = True
    if metadata.get("deletionTimestamp"):
        projection["deleting"] = reader.time("metadata.deletionTimestamp")
        projection["finalizers"] = reader.sequence("metadata.finalizers")
    if reader.invalid:
        projection["invalid"] = sorted(set(reader.invalid))
    return projection


def is_ours(raw: dict[str, Any]) -> bool:
    return (raw["metadata"].get("labels") or {}).get(MANAGED_BY) == OWNER


def namespace(reader: Reader) -> Projection:
    return {
        "namespace": reader.raw["metadata"]["name"],  # Filed under itself, beside its objects.
        "labels": reader.mapping("metadata.labels"),
        "blockers": [c["message"] for c in reader.conditions() if c["status"] == "True"],
    }


def service_account(reader: Reader) -> Projection | None:
    wanted = reader.raw["metadata"]["name"].startswith("fission-")
    return {} if wanted or is_ours(reader.raw) else None


def binding(reader: Reader) -> Projection | None:
    subjects = reader.sequence("subjects")
    for_fission = any(subject.get("name", "").startswith("fission-") for subject in subjects)
    if for_fission or reader.raw["metadata"]["name"].startswith("nsdash-") or is_ours(reader.raw):
        return {"roleRef": reader.mapping("roleRef"), "subjects": subjects}
    return None


def cluster_role(reader: Reader) -> Projection | None:
    name = reader.raw["metadata"]["name"]
    wanted = name.startswith("nsdash-") or "fission" in name or is_ours(reader.raw)
    return {"rules": reader.sequence("rules")} if wanted else None
