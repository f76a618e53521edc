"""Finds the executor's last error about each function in the end of its log.

The log is shared by all tenants, and two tenants may each have a function of one name. So a line is used only if its
own JSON fields give both the namespace and the name. Nothing is matched in a line's text, which tenants can influence.
"""

from collections.abc import Collection

import orjson

from controller.basics.text import one_line, storable
from controller.fission.traffic.counts import FunctionKey
from controller.kube.reader import safe_text

LONGEST_ERROR = 400
_FIELD_PAIRS = (("function_namespace", "function_name"), ("namespace", "function"))
# These say only that the caller stopped waiting.
_NO_CAUSE = ("context canceled", "context deadline exceeded")


def last_errors(log: bytes, functions: Collection[FunctionKey]) -> dict[FunctionKey, str]:
    errors = {}
    for line in log.splitlines():
        try:
            entry = orjson.loads(line)
        except orjson.JSONDecodeError:  # The first line may be cut, and a panic is not JSON.
            continue
        if not (isinstance(entry, dict) and entry.get("level") == "error" and isinstance(entry.get("error"), str)):
            continue
        for namespace_field, name_field in _FIELD_PAIRS:
            function = (str(entry.get(namespace_field)), str(entry.get(name_field)))
            if function in functions and not entry["error"].endswith(_NO_CAUSE):
                errors[function] = entry["error"]
    return {function: _quotable(error) for function, error in errors.items()}


def _quotable(error: str) -> str:
    """Go wraps errors from the left, so the end of a long one has the cause. Credentials are masked before the cut."""
    text = storable(one_line(safe_text("error", error))).rstrip(". ")
    return text if len(text) <= LONGEST_ERROR else f"…{text[-LONGEST_ERROR:]}"
