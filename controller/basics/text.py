"""Helpers for text that came from the cluster or a user."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

import orjson


def storable(value: object, limit: int = 4000) -> str:
    """The text cut to `limit` characters, and without NULs or lone surrogates, which PostgreSQL refuses."""
    text = str(value)
    if len(text) > limit:
        text = text[: limit - 1] + "…"
    return text.replace("\x00", "\ufffd").encode(errors="replace").decode()


def one_line(value: object) -> str:
    return " ".join(str(value).split())


def headline(message: str, limit: int = 500) -> str:
    """The first line of a message. The other lines may hold a log."""
    return storable(next(iter(message.splitlines()), ""), limit)


def utc(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def pluralize(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def short_list(items: Iterable[str], most: int = 5) -> str:
    """A list that stays short, such as "a, b and 3 more"."""
    names = list(items)
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def listed(items: Iterable[str]) -> str:
    """A list of all the items, such as "a, b and c"."""
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def format_duration(seconds: float) -> str:
    """A duration in its largest whole unit."""
    for size, unit in ((86400, "d"), (3600, "h"), (60, "min")):
        if seconds >= size:
            return f"{int(seconds // size)} {unit}"
    return f"{max(0, int(seconds))} s"


def storable_json(value: dict[str, Any]) -> dict[str, Any]:
    """A plain copy, without the NULs that PostgreSQL refuses in JSON. Raises TypeError for what is not JSON."""
    plain: dict[str, Any] = _without_nul(orjson.loads(orjson.dumps(value)))
    return plain


def _without_nul(value: Any) -> Any:
    if isinstance(value, dict):
        return {_without_nul(key): _without_nul(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_nul(item) for item in value]
    return value.replace("\x00", "\ufffd") if isinstance(value, str) else value


def rfc3339(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
