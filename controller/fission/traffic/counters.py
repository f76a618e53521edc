"""Turns successive readings of one pod's /metrics into what each function did in between.

Fission's counters live in the memory of each router and executor process. So they start again when it restarts, a
series appears only with its first request, and a series is never removed. A pod that was running before nsdash first
read it has counted requests of unknown age, so that reading is only a baseline. After that, a new series has grown from
zero. So has every series after a restart, which shows as another start time, or as a counter that fell or vanished.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable

from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.samples import Sample

from controller.fission.traffic.counts import Counts, FunctionKey

CALLS = "fission_function_calls_total"
SECONDS = "fission_function_overhead_seconds_sum"  # Despite its name, the whole time until the answer's headers.
COLD_STARTS = "fission_function_cold_starts_total"
FAILED_COLD_STARTS = "fission_function_cold_start_errors_total"
PROCESS_START = "process_start_time_seconds"
# Past 2,000 series of a metric, OpenTelemetry adds all further ones up in a series that has only this label.
OVERFLOW_LABELS = {"otel_metric_overflow", "otel.metric.overflow"}

_NAMES = "|".join((CALLS, SECONDS, COLD_STARTS, FAILED_COLD_STARTS, PROCESS_START))
_USED_LINE = re.compile(rf"\n((?:{_NAMES})[{{ ][^\n]*)".encode())

Growth = dict[FunctionKey, Counts]


def used_lines(text: bytes) -> list[bytes]:
    """The lines of the five metrics that nsdash uses. Most other lines are the buckets of histograms."""
    return _USED_LINE.findall(b"\n" + text)


def process_start(lines: Iterable[bytes]) -> float:
    """When the process that gave these lines started, or 0 if it does not say."""
    samples = _parse({line for line in lines if line.startswith(PROCESS_START.encode())})
    return max((sample.value for sample in samples.values()), default=0)


class PodCounters:
    def __init__(self, *, from_zero: bool) -> None:
        """`from_zero` says that the pod is so new that all that it has counted is recent."""
        self.has_overflowed = False
        self._has_baseline = from_zero
        self._lines: set[bytes] = set()
        self._values: dict[str, float] = {}  # By the series' name and labels.

    def read(self, lines: Iterable[bytes]) -> Growth:
        """The growth since the last reading. Raises ValueError, and forgets nothing, if the lines cannot be parsed."""
        present = set(lines)
        changed = _parse(present - self._lines)  # Most functions are quiet, and parsing is slow.
        if self._has_restarted(changed, lost_lines=len(self._lines - present)):
            changed = _parse(present)
            self._values, self.has_overflowed = {}, False
        growth: defaultdict[FunctionKey, Counts] = defaultdict(Counts)
        for series, sample in changed.items():
            grown = sample.value - self._values.get(series, 0)
            self._values[series] = sample.value
            function = (sample.labels.get("function_namespace", ""), sample.labels.get("function_name", ""))
            if OVERFLOW_LABELS & sample.labels.keys():
                self.has_overflowed = True
            elif self._has_baseline and grown > 0 and all(function):
                growth[function].add(_as_counts(sample, grown))
        self._lines, self._has_baseline = present, True
        return growth

    def _has_restarted(self, changed: dict[str, Sample], lost_lines: int) -> bool:
        known = {series: sample for series, sample in changed.items() if series in self._values}
        if lost_lines > len(known):  # A line may only give way to a later line of the same series.
            return True
        return any(
            # The start time is worked out anew for each reading, and can differ by a second.
            abs(sample.value - self._values[series]) > 1.5
            if sample.name == PROCESS_START
            else sample.value < self._values[series]
            for series, sample in known.items()
        )


def _parse(lines: set[bytes]) -> dict[str, Sample]:
    text = b"\n".join(lines).decode(errors="replace")
    try:
        samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    except (ValueError, IndexError, KeyError):  # The parser's own message can quote a tenant's path.
        raise ValueError("its answer is not in Prometheus's text format") from None
    if not all(math.isfinite(sample.value) and 0 <= sample.value < 2**53 for sample in samples):
        raise ValueError("one of its counters is not a plain number")
    return {f"{sample.name}{sorted(sample.labels.items())}": sample for sample in samples}


def _as_counts(sample: Sample, grown: float) -> Counts:
    count, code = round(grown), sample.labels.get("code", "")
    status = int(code) if re.fullmatch(r"[1-5][0-9][0-9]", code) else 0
    if sample.name == COLD_STARTS:
        return Counts(cold_starts=count)
    if sample.name == FAILED_COLD_STARTS:
        return Counts(failed_cold_starts=count)
    if sample.name == SECONDS:
        return Counts(seconds=grown, failed_seconds=grown if status >= 500 else 0)
    if status >= 500:
        return Counts(requests=count, failed=count, status=status)
    if status == 499:
        return Counts(requests=count, abandoned=count)
    if status == 429:
        return Counts(requests=count, refused=count)
    return Counts(requests=count, succeeded=count if 0 < status < 400 else 0)
