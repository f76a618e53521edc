"""Compares the objects that a component wants with those that exist. It sends nothing."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

from controller.components.contract import Component
from controller.components.snapshot import Snapshot
from controller.kube.paths import Manifest
from controller.kube.projection import Projection

Key = tuple[str, str, str]  # Namespace, kind and name
Action = Literal["create", "update", "replace", "delete", "keep"]


@dataclass(frozen=True)
class Change:
    action: Action
    key: Key
    detail: str = ""

    @property
    def object(self) -> str:
        return f"{self.key[1]}/{self.key[2]}"

    def describe(self, tenant: str) -> str:
        where = f" in {self.key[0]}" if self.key[0] not in ("", tenant) else ""
        return f"{self.object}{where}{f' ({self.detail})' if self.detail else ''}"


def key_of(manifest: Manifest) -> Key:
    kind, metadata = manifest["kind"], manifest["metadata"]
    filed_under = manifest["spec"]["namespace"] if kind == "FissionTenant" else metadata.get("namespace", "")
    return filed_under, kind, metadata["name"]


def existing(snapshot: Snapshot, manifest: Manifest) -> Projection | None:
    namespace, kind, name = key_of(manifest)
    return snapshot.get(kind, name, namespace)


def fields_of(manifest: Manifest) -> dict[str, Any]:
    return {name: value for name, value in manifest.items() if name not in ("apiVersion", "kind", "metadata")}


def needed(manifest: Manifest, found: Projection | None) -> Change | None:
    if found is None:
        return Change("create", key_of(manifest))
    if not found.get("ours"):
        return None
    differing = dict(_differences(fields_of(manifest), found, ""))
    if not differing:
        return None
    immutable = any(path.startswith("roleRef") for path in differing)
    detail = "; ".join(f"{path} was {json.dumps(value)[:300]}" for path, value in differing.items())
    return Change("replace" if immutable else "update", key_of(manifest), detail)


def _differences(wanted: dict[str, Any], found: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    """Only fields that we set are compared, so those that others add are left alone."""
    for name, value in wanted.items():
        actual = found.get(name) if isinstance(found, dict) else None
        if isinstance(value, dict):
            yield from _differences(value, actual, f"{prefix}{name}.")
        elif value != actual and (value or actual):
            yield prefix + name, actual


def removable(component: Component, snapshot: Snapshot) -> list[Manifest]:
    """A component's leftovers, without those that another managed namespace needs."""
    shared = {key_of(m) for peer in snapshot.peers for m in component.leftovers(replace(snapshot, name=peer))}
    return [manifest for manifest in component.leftovers(snapshot) if key_of(manifest) not in shared]
