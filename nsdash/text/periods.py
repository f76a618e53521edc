"""Reads `since` and `until` as people type them: how long ago, a date, or a time."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from controller.config.environment import duration

TIME_FORMATS = "Such as 2h for two hours ago, 2026-03-01, or 2026-03-01T14:30:00Z. With no zone it is UTC."


@dataclass(frozen=True)
class Period:
    """A span of time that includes both of its ends. An end that is None is open.

    `until` includes all of the day, minute or second that was typed, since pages cut the times that they show.
    """

    since: datetime | None = None
    until: datetime | None = None

    @classmethod
    def read(cls, since: str, until: str, now: datetime) -> "Period":
        """Raises a ValueError that says whether `since` or `until` is invalid."""
        period = cls(_moment("since", since, now), _moment("until", until, now))
        if period.since and period.until and period.since > period.until:
            raise ValueError("`since` is later than `until`.")
        return period


def _moment(name: str, text: str, now: datetime) -> datetime | None:
    text = text.strip()
    if not text:
        return None
    try:
        if re.match(r"\d{4}-\d\d-", text):
            return _absolute(text) + (_precision(text) - timedelta.resolution if name == "until" else timedelta())
        if text.lower() == "now":
            return now
        if not re.fullmatch(r"\d{7,}", text):  # Nobody means that many seconds ago.
            return now - timedelta(seconds=duration(text.lower().removesuffix("ago")))
    except (ValueError, OverflowError):
        pass
    raise ValueError(f"`{name}` is not a time: {text[:40]!r}. {TIME_FORMATS}")


def _absolute(text: str) -> datetime:
    text = text.upper().removesuffix(" UTC")  # As the pages write it.
    text = re.sub(r"(:\d\d(?:\.\d+)?) (\d\d:?\d\d)$", r"\1+\2", text)  # A plus in an address arrives as a space.
    moment = datetime.fromisoformat(text)
    moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    return min(moment, datetime(9999, 1, 1, tzinfo=UTC))


def _precision(text: str) -> timedelta:
    """The smallest unit that a date or a time was written with."""
    clock = re.match(r"\d{4}-\d\d-\d\d.(\d\d)(:?\d\d)?(:?\d\d)?(?:[.,](\d+))?", text)
    if clock is None:
        return timedelta(days=1)
    _, minutes, seconds, fraction = clock.groups()
    if fraction:
        return timedelta(microseconds=10 ** max(0, 6 - len(fraction)))
    if seconds:
        return timedelta(seconds=1)
    return timedelta(minutes=1) if minutes else timedelta(hours=1)
