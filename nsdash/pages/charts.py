"""Lays buckets out as bar charts.

Across, a chart is in percent, so it takes any width and its text keeps its size. Down, it is in pixels.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from controller.basics.text import pluralize
from controller.fission.traffic.counts import Counts, total
from controller.fission.traffic.series import HOUR
from nsdash.reading.series import Bucket

TOP, HEIGHT = 12, 84
MOST_CHANGES_IN_A_BAR = 3

Change = tuple[datetime, str]


class Measure(NamedTuple):
    key: str
    title: str
    style: str
    value: Callable[[Counts], float | None]  # None if it has no meaning, as for the latency of no request.
    describe: Callable[[Counts], str]
    in_seconds: bool = False


def _failures(counts: Counts) -> str:
    share = f" of {counts.requests:,} ({counts.failed / counts.requests:.1%})" if counts.failed else ""
    return f"{counts.failed:,} failed{share}"


def _latency(counts: Counts) -> str:
    return "no requests" if counts.mean_seconds is None else f"{seconds_in_words(counts.mean_seconds)} on average"


REQUESTS = Measure("requests", "Requests", "busy", lambda c: c.requests, lambda c: pluralize(c.requests, "request"))
FAILURES = Measure("failures", "Failures", "bad", lambda c: c.failed, _failures)
LATENCY = Measure("latency", "Latency", "busy", lambda c: c.mean_seconds, _latency, in_seconds=True)
COLD_STARTS = Measure(
    "cold", "Cold starts", "warn", lambda c: c.cold_starts, lambda c: pluralize(c.cold_starts, "cold start")
)


class Bar(NamedTuple):
    """One bucket. Its coordinates are text, ready for the template."""

    x: str
    middle: str
    y: int
    height: int
    text: str
    is_gap: bool
    has_changes: bool


@dataclass(frozen=True)
class Chart:
    measure: Measure
    summary: str
    bars: list[Bar]
    bar_width: str
    levels: list[tuple[int, str]]  # The y and the label of each line across.
    times: list[tuple[str, str]]  # The x and the label of each tick below.
    top: int = TOP
    height: int = HEIGHT
    bottom: int = TOP + HEIGHT


def draw(measure: Measure, buckets: Sequence[Bucket], changes: Sequence[Change] = ()) -> Chart:
    values = [measure.value(each.counts) if each.counts else None for each in buckets]
    highest, width = _round_up(max(filter(None, values), default=0), measure), 100 / len(buckets)
    bars = []
    for place, (bucket, value) in enumerate(zip(buckets, values, strict=True)):
        height = max(2, round(HEIGHT * value / highest)) if value else 0
        end = bucket.start + timedelta(seconds=bucket.seconds)
        own = [message for at, message in changes if bucket.start <= at < end]
        x, middle = _percent(place * width), _percent((place + 0.5) * width)
        text = _in_words(measure, bucket, own)
        bars.append(Bar(x, middle, TOP + HEIGHT - height, height, text, bucket.counts is None, bool(own)))
    read = [each.counts for each in buckets if each.counts]
    label = seconds_in_words if measure.in_seconds else compact
    return Chart(
        measure,
        summary=measure.describe(total(read)) if read else "not read",
        bars=bars,
        bar_width=_percent(width),
        levels=[(TOP + HEIGHT * (2 - half) // 2, label(highest * half / 2)) for half in range(3)],
        times=[
            (_percent(place * width), f"{each.start:%H:%M}") for place, each in enumerate(buckets) if _is_round(each)
        ],
    )


def sparkline(buckets: Sequence[Bucket]) -> dict[str, str]:
    """The outlines of a tiny chart that is 3 wide for each bucket and 20 high, by their class."""
    highest = max((each.counts.requests for each in buckets if each.counts), default=0)
    paths = dict.fromkeys(("read", "requests", "failed"), "")
    for place, bucket in enumerate(buckets):
        if counts := bucket.counts:
            paths["read"] += f"M{3 * place} 20h3v-1h-3z"
            for name, count in (("requests", counts.requests), ("failed", counts.failed)):
                if count:
                    paths[name] += f"M{3 * place} 20h2v-{max(2, round(20 * count / highest))}h-2z"
    return paths


def compact(number: float) -> str:
    """1500 becomes 1.5k."""
    for size, letter in ((10**9, "G"), (10**6, "M"), (10**3, "k")):
        if number >= size:
            return f"{number / size:.3g}{letter}"
    return f"{number:.3g}"


def seconds_in_words(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if 0 < seconds < 0.9995 else f"{seconds:,.2f}".rstrip("0").rstrip(".") + " s"


def _round_up(value: float, measure: Measure) -> float:
    """The top of the axis. Its half is a round number too, and for counts a whole one."""
    value = max(value, 0.002 if measure.in_seconds else 2)
    power = 10.0 ** math.floor(math.log10(value))
    return next(step * power for step in (1, 2, 4, 6, 8, 10) if step * power >= value)


def _in_words(measure: Measure, bucket: Bucket, changes: list[str]) -> str:
    end = bucket.start + timedelta(seconds=bucket.seconds)
    when = f"{bucket.start:%H:%M} to {end:%H:%M} UTC" if bucket.seconds == HOUR else f"{bucket.start:%H:%M} UTC"
    if bucket.counts is None:
        text = f"{when}: not read."
    else:
        missed = f" {pluralize(bucket.minutes_missed, 'minute')} not read." if bucket.minutes_missed else ""
        text = f"{when}: {measure.describe(bucket.counts)}.{missed}"
    more = len(changes) - MOST_CHANGES_IN_A_BAR
    return " ".join([text, *changes[:MOST_CHANGES_IN_A_BAR], *([f"And {more} more."] if more > 0 else [])])


def _is_round(bucket: Bucket) -> bool:
    return bucket.start.hour % 6 == 0 if bucket.seconds == HOUR else bucket.start.minute % 15 == 0


def _percent(value: float) -> str:
    return f"{value:.3f}%"
