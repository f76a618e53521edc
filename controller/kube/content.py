"""Masks the values that nsdash sent in a request wherever the API server's error message repeats them.

An admission policy can quote any value in any wording, so no pattern would find them all.
"""

import re
from collections.abc import Iterator
from typing import Any

import orjson

from controller.basics.masking import MASK, SHORTEST_SECRET
from controller.kube.paths import Manifest

_DATA_FIELDS = ("data", "stringData", "binaryData")


def mask_request_values(sent: Manifest, path: str, message: str) -> str:
    """The message with the request's `data` and `env` values masked. A value equal to a name in the path is kept."""
    names = {*re.split("[/?]", path), (sent.get("metadata") or {}).get("name")}
    values = {
        value for value in _sensitive_values(sent) if isinstance(value, str) and len(value) >= SHORTEST_SECRET
    } - names
    for value in sorted(values, key=len, reverse=True):
        escaped = orjson.dumps(value).decode()[1:-1]
        message = message.replace(escaped, MASK).replace(value, MASK)
    return message


def _sensitive_values(node: Any) -> Iterator[Any]:
    if isinstance(node, list):
        for item in node:
            yield from _sensitive_values(item)
    elif isinstance(node, dict):
        for field, inner in node.items():
            if field in _DATA_FIELDS and isinstance(inner, dict):
                yield from inner.values()
            elif field == "env" and isinstance(inner, list):
                yield from (variable.get("value") for variable in inner if isinstance(variable, dict))
            else:
                yield from _sensitive_values(inner)
