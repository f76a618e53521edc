"""Finds the executor's last error about each Function and Environment in the end of its log.

The log is shared by all tenants, and two tenants may each have a function of one name. So a line is used only if JSON
fields give both the namespace and the name, or if all of its error is Fission's own sentence about a Function's UID.
Nothing is searched for in a line's text, which tenants can influence.

One kind of line names no object, and is often the only one with the cause. The executor tries a pod's fetcher again for
half a minute, and if the caller gives up sooner, its last word about the function is "context canceled". The lines of
the attempts have only the fetcher's URL. They are traced back like this:

    chose pod                         trace_id, and labels with the Function's namespace and name
    calling fetcher to copy function  trace_id, url
    retrying request                  url, error

A caller can choose the trace's id. So a trace is used only if every pod that it chose was for the same Function.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

import orjson

from controller.basics.text import one_line, storable
from controller.kube.reader import safe_text

LONGEST_ERROR = 400
# These say only that the caller stopped waiting.
_NO_CAUSE = ("context canceled", "context deadline exceeded")

# Fission blames the signing key for every error of a fetcher, even of one that accepted the signature.
_KEY_HINT = re.compile(r"^specialize signed [^:]{1,200}: (?=[\w ]{1,40} - error (specializing|fetching))")
_LIMIT_REACHED = re.compile(r" - function '([0-9a-f-]{36})[0-9_]*' concurrency '[0-9]+' limit reached\.")

ObjectKey = tuple[str, str]  # The namespace, and a title such as Function/hello.
_Entry = dict[str, Any]


class LoggedError(NamedTuple):
    text: str  # `last_errors` gives it as it was logged. Pass it through `quotable` before it is kept or shown.
    at: float  # 0 if the line has no time.


def limit_key(function_uid: str) -> ObjectKey:
    """The key of the last line that says that this Function was at its limit of concurrency."""
    return "", function_uid


def last_errors(log: bytes) -> dict[ObjectKey, LoggedError]:
    errors: dict[ObjectKey, LoggedError] = {}
    fetchers = _Fetchers()
    for entry in _entries(log):
        fetchers.note(entry)
        subject = fetchers.function_of(entry) or (_subject(entry) if entry.get("level") == "error" else None)
        error = entry.get("error")
        if isinstance(error, str) and (limit := _LIMIT_REACHED.fullmatch(error)):
            errors[limit_key(limit[1])] = LoggedError(error, _time_of(entry))
        elif subject and isinstance(error, str) and not error.endswith(_NO_CAUSE):
            errors[subject] = LoggedError(error, _time_of(entry))
        elif entry.get("msg") == "created pool for the environment" and (environment := _subject(entry)):
            errors.pop(environment, None)
    return errors


def quotable(error: str) -> str:
    """Go wraps errors from the left, so the end of a long one has the cause. Credentials are masked before the cut."""
    text = storable(one_line(safe_text("error", _KEY_HINT.sub("", error)))).rstrip(". ")
    return text if len(text) <= LONGEST_ERROR else f"…{text[-LONGEST_ERROR:]}"


def _entries(log: bytes) -> Iterator[_Entry]:
    for line in log.splitlines():
        try:
            entry = orjson.loads(line)
        except orjson.JSONDecodeError:  # The first line may be cut, and a panic is not JSON.
            continue
        if isinstance(entry, dict):
            yield entry


def _time_of(entry: _Entry) -> float:
    try:
        return datetime.fromisoformat(str(entry.get("ts"))).timestamp()
    except ValueError:
        return 0


def _subject(entry: _Entry) -> ObjectKey | None:
    """The object that the line's own fields name. Each part of the executor has its own names for those fields."""
    match entry:
        case (
            {"function_namespace": str(namespace), "function_name": str(name)}
            | {"namespace": str(namespace), "function": str(name)}
            | {"function": {"metadata": {"namespace": str(namespace), "name": str(name)}}}
        ):
            return namespace, f"Function/{name}"
        case {"controllerKind": "Function" | "Environment" as kind, "namespace": str(namespace), "name": str(name)}:
            return namespace, f"{kind}/{name}"
        case {"namespace": str(namespace), "env": str(name)}:
            return namespace, f"Environment/{name}"
    return None


class _Fetchers:
    """Follows which Function each fetcher is specialising a pod for."""

    def __init__(self) -> None:
        self._chosen: defaultdict[str, set[ObjectKey]] = defaultdict(set)  # By the id of the trace.
        self._functions: dict[str, ObjectKey] = {}  # By the URL at which the fetcher specialises.

    def note(self, entry: _Entry) -> None:
        match entry:
            case {"msg": "chose pod", "trace_id": str(trace), "labels": dict(labels)}:
                self._chosen[trace].add(
                    (str(labels.get("functionNamespace")), f"Function/{labels.get('functionName')}")
                )
            case {"msg": "calling fetcher to copy function", "url": str(url)}:
                # Another tenant's pod may have had this address before.
                self._functions.pop(f"{url}specialize", None)
                chosen = list(self._chosen.get(str(entry.get("trace_id")), ()))
                if len(chosen) == 1 and chosen[0][1] == f"Function/{entry.get('function')}":
                    self._functions[f"{url}specialize"] = chosen[0]

    def function_of(self, entry: _Entry) -> ObjectKey | None:
        return self._functions.get(str(entry.get("url")))
