"""Fills `${namespace}`, `${labels.KEY}` and `${annotations.KEY}` into the string values of a parsed object.

The object is parsed first and each string is filled in one pass. So whatever a tenant writes in a label or an
annotation can only become text inside that string: never a field, and never another placeholder.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

from controller.kube.objects import KubeNamespace

# `$$`, or anything that starts like a placeholder. Any other dollar sign stands for itself.
_CANDIDATE = re.compile(r"\$\$|\$\{[^}]*\}?")
_PLACEHOLDER = re.compile(r"\$\{(?:namespace|(labels|annotations)\.([-\w./]+))\}", re.ASCII)


class MissingValue(Exception):
    """The namespace lacks the label or annotation that a placeholder names."""

    def __init__(self, source: str, key: str, *, too_long: bool) -> None:
        self.what, self.key, self.too_long = source.removesuffix("s"), key, too_long


def fill(value: Any, namespace: KubeNamespace) -> Any:
    """Return a copy of `value` with its placeholders filled in. `value` must have no `placeholder_errors`."""

    def text_of(found: re.Match[str]) -> str:
        placeholder = _PLACEHOLDER.fullmatch(found[0])
        if placeholder is None:
            return "$"
        source, key = placeholder.groups()
        if source is None:
            return namespace.name
        given = namespace.labels if source == "labels" else namespace.annotations
        if (text := given.get(key)) is None:
            raise MissingValue(source, key, too_long=key in given)
        return text

    return _with_each_string(value, lambda text: _CANDIDATE.sub(text_of, text))


def placeholders(value: Any) -> list[str]:
    """Return the distinct placeholders in `value`, sorted. `value` must have no `placeholder_errors`."""
    found: set[str] = set()
    _with_each_string(value, lambda text: found.update(_CANDIDATE.findall(text)))
    return sorted(found - {"$$"})


def placeholder_errors(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        for found in _CANDIDATE.findall(value):
            if found != "$$" and not _PLACEHOLDER.fullmatch(found):
                yield f"{found[:80]} is not a placeholder; write $$ for a dollar sign"
    elif isinstance(value, list):
        for item in value:
            yield from placeholder_errors(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            if "${" in key:
                yield f"the key {key[:80]} has a placeholder, which only a value can have"
            yield from placeholder_errors(item)


def _with_each_string(value: Any, change: Callable[[str], object]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [_with_each_string(item, change) for item in value]
    if isinstance(value, dict):
        return {key: _with_each_string(item, change) for key, item in value.items()}
    return value
