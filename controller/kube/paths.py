"""Where objects live in the API."""

from functools import lru_cache
from typing import Any
from urllib.parse import quote

Manifest = dict[str, Any]


@lru_cache(maxsize=512)
def collection_path(api_version: str, kind: str, namespace: str = "") -> str:
    root = f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
    scope = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
    return f"{root}{scope}/{_plural(kind.lower())}"


def collection_of(manifest: Manifest) -> str:
    return collection_path(manifest["apiVersion"], manifest["kind"], manifest["metadata"].get("namespace", ""))


def path_of(manifest: Manifest) -> str:
    return f"{collection_of(manifest)}/{quote(manifest['metadata']['name'], safe='')}"


def _plural(kind: str) -> str:
    if kind.endswith("y") and kind[-2] not in "aeiou":
        return kind[:-1] + "ies"
    return kind + ("es" if kind.endswith("s") else "s")
