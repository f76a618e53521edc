"""Fills `${namespace}`, `${labels.KEY}` and `${annotations.KEY}` into the string values of a parsed object.

The object is parsed first and each string is filled in one pass. So whatever a tenant writes in a label or an
annotation can only become text inside that string: never a field, and never another placeholder.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

from controller.kube.objects import KubeNamespace

# `$$`, or anything that starts like a placeholder. Any other dollar sign stands for itself.
_FOUND = re.compile(r"\$\$|\$\{[^}]*\}?")
_PLACEHOLDER = re.compile(r"\$\{(?:namespace|(labels|annotations)\.([-\w./]+))\}", re.ASCII)


class Unset(Exception):
    """The namespace lacks what a placeholder names."""

    def __init__(self, source: str, key: str, *, too_long: bool) -> None:
        self.what, self.key, self.too_long = source.removesuffix("s"), key, too_long


def fill(value: Any, namespace: KubeNamespace) -> Any:
    """For a value with no `mistakes`."""

    def text_of(found: re.Match[str]) -> str:
        placeholder = _PLACEHOLDER.fullmatch(found[0])
        if placeholder is None:
            return "$"
        source, key = placeholder.groups()
        if source is None:
            return namespace.name
        given = namespace.labels if source == "labels" else namespace.annotations
        if (text := given.get(key)) is None:
            raise Unset(source, key, too_long=key in given)
        return text

    return _with_each_string(value, lambda text: _FOUND.sub(text_of, text) if "$" in text else text)


def placeholders(value: Any) -> list[str]:
    """Each once, from a value with no `mistakes`."""
    found: set[str] = set()
    _with_each_string(value, lambda text: found.update(_FOUND.findall(text)))
    return sorted(found - {"$$"})


def mistakes(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        for found in _FOUND.findall(value) if "$" in value else ():
            if found != "$$" and not _PLACEHOLDER.fullmatch(found):
                yield f"{found[:80]} is not a placeholder; write $$ for a dollar sign"
    elif isinstance(value, list):
        for item in value:
            yield from mistakes(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            if "${" in key:
                yield f"the key {key[:80]} has a placeholder, which only a value can have"
            yield from mistakes(item)


def _with_each_string(value: Any, change: Callable[[str], object]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [_with_each_string(item, change) for item in value]
    if isinstance(value, dict):
        return {key: _with_each_string(item, change) for key, item in value.items()}
    return value
