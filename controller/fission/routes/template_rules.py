"""The path templates that only some versions of Fission accept.

Up to 1.26 the router uses gorilla/mux, and from 1.27 a matcher of its own.
"""

import re

from controller.findings import Reason
from controller.fission.install import Install
from controller.fission.routes.patterns import InvalidTemplate, parts_of

_ESCAPES_AND_CLASSES = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*+\]", re.DOTALL)
_CAPTURING = re.compile(r"\((?!\?)|\(\?P?<")
_GROUP_NAME = re.compile(r"[A-Za-z0-9_]+")


def problem_in(path: str, install: Install) -> tuple[Reason, str] | None:
    """A reason and its detail, if this version cannot route a template that is otherwise sound."""
    if not ("{" in path or "}" in path) or not install.version:
        return None
    if install.is_at_least(1, 27):
        odd = next((name for name in _variable_names(path) if not _GROUP_NAME.fullmatch(name)), None)
        if odd is None:
            return None
        return (
            Reason.INVALID_ROUTE_TEMPLATE,
            f"from Fission 1.27 a variable's name has only letters, digits and _, unlike {odd}",
        )
    try:
        parts = list(parts_of(path))
    except InvalidTemplate:
        return None
    if any("}" in literal or expression == "" for literal, expression in parts):
        return Reason.INVALID_ROUTE_TEMPLATE, "before Fission 1.27 a stray } or an empty expression is refused"
    if not any(_CAPTURING.search(_ESCAPES_AND_CLASSES.sub("", expression or "")) for _, expression in parts):
        return None
    if install.is_at_least(1, 26):
        return Reason.INVALID_ROUTE_TEMPLATE, "Fission 1.26 refuses a capturing group, so write (?:…) for (…)"
    return Reason.CRASHES_ROUTER, ""


def _variable_names(path: str) -> list[str]:
    names, depth = [], 0
    for piece in re.findall(r"[{}][^{}]*", path):
        if piece[0] == "}":
            depth = max(0, depth - 1)
            continue
        if depth == 0:
            names.append(piece[1:].partition(":")[0])
        depth += 1
    return names
