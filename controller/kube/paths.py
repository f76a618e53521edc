"""Where objects live in the API."""

import re
from functools import lru_cache
from typing import Any
from urllib.parse import quote

Manifest = dict[str, Any]

_PLAIN = re.compile(r"[-a-z0-9]*")  # Nearly every name. Testing for it is far quicker than quoting.


def group_of(api_version: str) -> str:
    return api_version.rpartition("/")[0]


@lru_cache(maxsize=512)
def group_path(api_version: str) -> str:
    root = "/apis" if "/" in api_version else "/api"
    return f"{root}/{quote(api_version)}"


def resource_path(api_version: str, plural: str, namespace: str = "") -> str:
    scope = f"/namespaces/{_segment(namespace)}" if namespace else ""
    return f"{group_path(api_version)}{scope}/{_segment(plural)}"


def object_path(collection: str, name: str) -> str:
    return f"{collection}/{_segment(name)}"


def _segment(name: str) -> str:
    return name if _PLAIN.fullmatch(name) else quote(name, safe="")


def guess_plural(kind: str) -> str:
    """By the rules of English, for when there is no server to ask. `Discovery` knows for certain."""
    word = kind.lower()
    if word.endswith("y") and word[-2:-1] not in "aeiou":
        return word[:-1] + "ies"
    if word == "endpoints":
        return word
    return word + ("es" if word.endswith("s") else "s")


# These three guess, and so are for well-known kinds only.


def collection_path(api_version: str, kind: str, namespace: str = "") -> str:
    return resource_path(api_version, guess_plural(kind), namespace)


def collection_of(manifest: Manifest) -> str:
    return collection_path(manifest["apiVersion"], manifest["kind"], manifest["metadata"].get("namespace", ""))


def path_of(manifest: Manifest) -> str:
    return object_path(collection_of(manifest), manifest["metadata"]["name"])
