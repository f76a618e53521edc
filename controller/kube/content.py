"""Keeps what nsdash sent from coming back in a refusal. An admission policy can quote any value, in any words."""

import re
from collections.abc import Iterator
from typing import Any

import orjson

from controller.basics.masking import MASK, SHORTEST_SECRET
from controller.kube.paths import Manifest

_DATA = ("data", "stringData", "binaryData")


def without_content_of(sent: Manifest, path: str, message: str) -> str:
    """The message without the request's data and values of variables. Names stay, even if a value is the same."""
    names = {*re.split("[/?]", path), (sent.get("metadata") or {}).get("name")}
    values = {value for value in _content(sent) if isinstance(value, str) and len(value) >= SHORTEST_SECRET} - names
    for value in sorted(values, key=len, reverse=True):
        escaped = orjson.dumps(value).decode()[1:-1]
        message = message.replace(escaped, MASK).replace(value, MASK)
    return message


def _content(node: Any) -> Iterator[Any]:
    if isinstance(node, list):
        for item in node:
            yield from _content(item)
    elif isinstance(node, dict):
        for field, inner in node.items():
            if field in _DATA and isinstance(inner, dict):
                yield from inner.values()
            elif field == "env" and isinstance(inner, list):
                yield from (variable.get("value") for variable in inner if isinstance(variable, dict))
            else:
                yield from _content(inner)
