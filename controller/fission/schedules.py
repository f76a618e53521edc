"""The schedules and durations that Fission takes.

Fission parses schedules with robfig/cron 3, and durations with Go's time.ParseDuration.
Python's cron libraries differ from robfig/cron: on `@every`, on where the seconds go and on Sunday as 7.
"""

import re
from functools import cache
from typing import NamedTuple
from zoneinfo import available_timezones

_DURATION = re.compile(r"[-+]?(?:0|(?:(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:ns|us|µs|μs|ms|s|m|h))++)")
_WHOLE_NUMBER = re.compile(r"\+?[0-9]{1,18}")
_time_zones = cache(available_timezones)
_SHORTHANDS = ("@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly")


class _Field(NamedTuple):
    what: str
    least: int
    most: int
    names: tuple[str, ...] = ()


_FIELDS = (
    _Field("second", 0, 59),
    _Field("minute", 0, 59),
    _Field("hour", 0, 23),
    _Field("day of the month", 1, 31),
    _Field("month", 1, 12, ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")),
    _Field("day of the week", 0, 6, ("sun", "mon", "tue", "wed", "thu", "fri", "sat")),
)


def is_duration(text: str) -> bool:
    return _DURATION.fullmatch(text) is not None


def fault_in(schedule: str) -> str:
    """Why Fission would refuse this schedule, or "" if it accepts it."""
    if schedule.startswith(("TZ=", "CRON_TZ=")):
        zone, _, schedule = schedule.partition("=")[2].partition(" ")
        known = _time_zones()  # Empty on a machine that has no such database.
        if known and zone not in known and zone not in ("", "Local"):
            return f"there is no time zone {zone}"
        schedule = schedule.strip()
    if schedule.startswith("@every "):
        return "" if is_duration(schedule.removeprefix("@every ")) else "@every needs a duration, such as 90s or 1h30m"
    if schedule.startswith("@"):
        return "" if schedule in _SHORTHANDS else f"the shorthand is not @every or one of {', '.join(_SHORTHANDS)}"
    texts = schedule.split()
    if len(texts) not in (5, 6):
        return f"a schedule needs 5 fields, or 6 with the seconds first, and this has {len(texts)}"
    for text, field in zip(texts, _FIELDS[-len(texts) :], strict=True):
        if bad := next((part for part in text.split(",") if part and not _fits(part, field)), ""):
            return f"{bad} is not a valid {field.what}, which goes from {field.least} to {field.most}"
    return ""


def _fits(part: str, field: _Field) -> bool:
    """A value, a range or a star, each with an optional step."""
    span, slash, step = part.partition("/")
    if slash and not (_WHOLE_NUMBER.fullmatch(step) and int(step)):
        return False
    ends = span.split("-")
    if ends[0] in ("*", "?"):
        return True
    values = [_value(end, field) for end in ends]
    return len(values) <= 2 and field.least <= values[0] <= values[-1] <= field.most


def _value(text: str, field: _Field) -> int:
    if text.lower() in field.names:
        return field.least + field.names.index(text.lower())
    return int(text) if _WHOLE_NUMBER.fullmatch(text) else -1
