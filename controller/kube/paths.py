"""Builds the URL paths of API groups, collections and objects."""

from typing import Any
from urllib.parse import quote

Manifest = dict[str, Any]


def group_of(api_version: str) -> str:
    return api_version.rpartition("/")[0]


def group_path(api_version: str) -> str:
    root = "/apis" if "/" in api_version else "/api"
    return f"{root}/{quote(api_version)}"


def resource_path(api_version: str, plural: str, namespace: str = "") -> str:
    scope = f"/namespaces/{_segment(namespace)}" if namespace else ""
    return f"{group_path(api_version)}{scope}/{_segment(plural)}"


def object_path(collection: str, name: str) -> str:
    return f"{collection}/{_segment(name)}"


def _segment(name: str) -> str:
    return quote(name, safe="")


def guess_plural(kind: str) -> str:
    """A kind's plural by the rules of English. Where there is a server to ask, use `Discovery`."""
    word = kind.lower()
    if word.endswith("y") and word[-2:-1] not in "aeiou":
        return word[:-1] + "ies"
    if word == "endpoints":
        return word
    return word + ("es" if word.endswith("s") else "s")


# The functions below guess the plural, so use them only for well-known kinds.


def collection_path(api_version: str, kind: str, namespace: str = "") -> str:
    return resource_path(api_version, guess_plural(kind), namespace)


def collection_of(manifest: Manifest) -> str:
    return collection_path(manifest["apiVersion"], manifest["kind"], manifest["metadata"].get("namespace", ""))


def path_of(manifest: Manifest) -> str:
    return object_path(collection_of(manifest), manifest["metadata"]["name"])
