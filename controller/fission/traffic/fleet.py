"""Adds up the readings of all of Fission's router and executor pods, and says when the sum is incomplete."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from controller.fission.services import ServiceName
from controller.fission.traffic.counters import Growth, PodCounters, process_start
from controller.fission.traffic.counts import Counts, FunctionKey
from controller.fission.workloads import FissionPod

TRAFFIC_IS_OFF = "NSDASH_TRAFFIC is off, so nsdash does not see what happens to requests."
NO_ROUTER = "No pod of Fission's router is running, so nsdash has no metrics to read."
OVERFLOWED = (
    "Fission's {service} has reached its limit of series, so a function's requests may be counted under no name. "
    "Raise OTEL_GO_X_CARDINALITY_LIMIT in its environment."
)


@dataclass(frozen=True)
class FleetReading:
    growth: Growth
    problem: str  # Why some requests may be missing from the growth.


def totals_of(pods: Sequence[FissionPod], answers: Mapping[str, list[bytes] | str]) -> FleetReading:
    """All that the pods have counted. To a fleet that has always been there, every pod is new."""
    return Fleet(started_at=-math.inf, longest_gap=math.inf).add(pods, answers, now=0)


class Fleet:
    def __init__(self, started_at: float, longest_gap: float) -> None:
        """What a pod counted over more than `longest_gap` seconds is too old to judge by, and is left out."""
        self._longest_gap = longest_gap
        self._started_at = started_at
        self._counters: dict[str, PodCounters] = {}  # By the pod's UID.
        self._read_at: dict[str, float] = {}

    def add(self, pods: Sequence[FissionPod], answers: Mapping[str, list[bytes] | str], now: float) -> FleetReading:
        """`answers` has each pod's lines, or else why they could not be read, by the pod's UID."""
        for uid in self._counters.keys() - {pod.uid for pod in pods}:
            del self._counters[uid], self._read_at[uid]
        growth: defaultdict[FunctionKey, Counts] = defaultdict(Counts)
        problems, has_a_router = [], False
        for pod in pods:
            try:
                grown = self._read(pod, answers[pod.uid], now)
            except ValueError as error:
                # A pod that is starting or ending is sent no requests, so a rolling restart misses none.
                if not (pod.cause or pod.deleting):
                    problems.append(f"nsdash cannot read the metrics of pod {pod.namespace}/{pod.name}: {error}.")
                continue
            for function, counts in grown.items():
                growth[function].add(counts)
            has_a_router |= pod.service == ServiceName.ROUTER
            if self._counters[pod.uid].has_overflowed:
                problems.append(OVERFLOWED.format(service=pod.service))
        return FleetReading(growth, next(iter(problems), "" if has_a_router else NO_ROUTER))

    def _read(self, pod: FissionPod, answer: list[bytes] | str, now: float) -> Growth:
        if isinstance(answer, str):
            raise ValueError(answer)
        counters = self._counters.get(pod.uid)
        if counters is None:
            is_new = min(pod.created, process_start(answer)) > max(self._started_at, now - self._longest_gap)
            counters = PodCounters(from_zero=is_new)
        elif now - self._read_at[pod.uid] > self._longest_gap:
            counters = PodCounters(from_zero=False)
        grown = counters.read(answer)
        self._counters[pod.uid], self._read_at[pod.uid] = counters, now
        return grown
