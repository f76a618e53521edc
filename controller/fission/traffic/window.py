"""One function's readings of the last five minutes, and whether they show that something is wrong.

The share of failed requests decides, but silence proves nothing: callers of a broken function give up, and its
failures then age out of the window. So an error stays until a request succeeds, or until what the function runs
changes. In the other direction, a function that failed outright and now answers is well at once, although its failures
are still in the window.
"""

import msgspec

from controller.config import Config
from controller.findings import Reason, Severity
from controller.fission.objects import Executor, Function
from controller.fission.traffic.counts import Counts, total
from controller.fission.traffic.executor_log import LoggedError

FEWEST_REQUESTS_FOR_REUSE = 5
FEWEST_MISSED_REUSES = 3
NEARLY_ALL = 0.9


class Symptom(msgspec.Struct, frozen=True, omit_defaults=True):
    """What is wrong with a function's requests. It has no counts, so it changes only when its finding would."""

    reason: str
    severity: Severity
    revision: str  # Of what the function ran. See `judges.traffic.revision_of`.
    status: int = 0  # The 5xx that the requests get, or 0 if their callers give up first.
    is_total: bool = False  # No request succeeds.
    times_out: bool = False  # The failed requests take as long as spec.functionTimeout.
    outlasts_idle_timeout: bool = False  # They take longer than spec.idletimeout, and its Deployment may scale to 0.
    executor_error: str = ""  # From the executor's log.
    is_at_limit: bool = False  # Its log shows that the 500s are refusals, which Fission 1.22 does not pass on as 429.
    is_from_totals: bool = False  # It rests on one reading, which does not say when the requests were made.


class Reading(msgspec.Struct, array_like=True):
    at: float
    counts: Counts


class Window(msgspec.Struct, omit_defaults=True):
    readings: list[Reading] = []  # Oldest first. A reading in which nothing happened is left out.
    revision: str = ""  # Of what the function ran when it was last judged.
    ended_in_failure: bool = False  # No request has succeeded since the last one that failed.
    has_succeeded: bool = False  # A request has succeeded since the reading that last showed an error.
    explained: bool = False  # At the last reading, another finding or an outage explained any failure.
    last_cold_start: float = 0  # The time of the last reading in which one succeeded. It outlasts that reading.
    logged_error: LoggedError | None = None  # The executor's last error about the function, fit to be shown.
    limit_logged_at: float = 0  # When the executor last logged that the function was at its limit of concurrency.

    def add(self, at: float, counts: Counts) -> None:
        self.readings.append(Reading(at, counts))
        self.has_succeeded |= bool(counts.succeeded)
        if counts.cold_starts:
            self.last_cold_start = at
        if counts.unanswered or counts.succeeded:
            self.ended_in_failure = bool(counts.unanswered)

    def expire(self, before: float) -> None:
        self.readings = [each for each in self.readings if each.at > before]

    @property
    def needs_judging(self) -> bool:
        return any(each.counts.is_eventful for each in self.readings)

    @property
    def has_failures(self) -> bool:
        return any(each.counts.unanswered for each in self.readings)

    @property
    def last_failure(self) -> float:
        """The time of the last reading in which a request was not answered, or 0."""
        return max((each.at for each in self.readings if each.counts.unanswered), default=0)

    @property
    def has_refusals(self) -> bool:
        return any(each.counts.refused for each in self.readings)


def diagnose(window: Window, function: Function, previous: Symptom | None, config: Config) -> Symptom | None:
    """The function's symptom now. Call it after each reading, since it keeps `has_succeeded` up to date."""
    failing = _failing(window, function, config)
    if failing and _has_recovered(window, config):
        # At its limit of concurrency, a function answers again as soon as a pod is free. That is no cure.
        was_refusing = failing.reason == Reason.REQUESTS_REFUSED or (previous is not None and previous.is_at_limit)
        failing = msgspec.structs.replace(failing, severity="warning") if was_refusing else None
    was_error = previous is not None and previous.severity == "error"
    is_error = failing is not None and failing.severity == "error"
    # Readings age out oldest first, so without this an error would fade although nothing has got better.
    if was_error and not is_error and not window.has_succeeded:
        return previous
    if is_error and window.ended_in_failure:
        window.has_succeeded = False
    return failing or _not_reusing_pods(window, function, previous)


def diagnose_totals(counts: Counts, function: Function, revision: str, config: Config) -> Symptom | None:
    """The symptom in all that was counted since the pods started. If any request succeeded, it may be over."""
    window = Window(revision=revision)
    window.add(1, counts)
    symptom = _failing(window, function, config)
    if symptom is None:
        return None
    return msgspec.structs.replace(
        symptom, severity=symptom.severity if symptom.is_total else "warning", is_from_totals=True
    )


def _failing(window: Window, function: Function, config: Config) -> Symptom | None:
    counts = total(each.counts for each in window.readings)
    # A caller may give up on a function that works, so those count only where nothing succeeds.
    failed = counts.failed + (0 if counts.succeeded else counts.abandoned)
    # Only poolmgr has a limit of concurrency. Under another executor, a 429 is the function's own answer.
    refused = counts.refused if function.executor == Executor.POOLMGR else 0
    if failed + refused < config.traffic_min_failures:
        return None
    percent = 100 * (failed + refused) / counts.requests
    if percent < min(config.traffic_warning_percent, config.traffic_error_percent):
        return None
    severity: Severity = "error" if percent >= config.traffic_error_percent else "warning"
    if refused > failed:
        return Symptom(Reason.REQUESTS_REFUSED, severity, window.revision, is_total=not counts.succeeded)
    # A pod that was started before a change, or before the fault, says nothing about the cold starts since.
    failed_starts = sum(each.counts.failed_cold_starts for each in window.readings if each.at > window.last_cold_start)
    # A caller who gives up during a cold start makes it fail, so a few among other failures prove nothing.
    no_pod = failed_starts >= min(config.traffic_min_failures, failed / 2)
    mean_seconds = counts.failed_seconds / counts.failed if counts.failed else 0
    scales_to_zero = function.executor != Executor.POOLMGR and not function.min_scale
    return Symptom(
        Reason.COLD_START_FAILING if no_pod else Reason.REQUESTS_FAILING,
        severity,
        window.revision,
        status=counts.status,
        is_total=not counts.succeeded,
        times_out=not no_pod and (counts.status == 504 or mean_seconds >= NEARLY_ALL * function.timeout),
        outlasts_idle_timeout=scales_to_zero and mean_seconds >= NEARLY_ALL * function.idle_timeout,
    )


def _has_recovered(window: Window, config: Config) -> bool:
    """True if the window's failures are one unbroken outage, and requests have succeeded since it ended."""
    if window.ended_in_failure:
        return False
    decisive = [each.counts for each in window.readings if each.counts.unanswered or each.counts.succeeded]
    places = [place for place, counts in enumerate(decisive) if counts.unanswered]
    if not places:
        return False
    outage = decisive[places[0] : places[-1] + 1]
    # The outage may have begun and ended in the middle of a reading.
    is_unbroken = not any(counts.succeeded for counts in outage[1:-1])
    outright = sum(counts.unanswered for counts in outage if not counts.succeeded)
    return is_unbroken and outright >= config.traffic_min_failures


def _not_reusing_pods(window: Window, function: Function, previous: Symptom | None) -> Symptom | None:
    """A warning if requests take new pods although pods of earlier requests are waiting.

    Requests that arrive together each need a pod, and so does one that comes after the idle timeout. Neither is a
    fault. So this counts, for each reading, the requests that a pod from an earlier reading could have served.
    """
    if function.executor != Executor.POOLMGR or function.once_only:
        return None
    counts = total(each.counts for each in window.readings)
    reused = counts.requests - counts.refused - counts.cold_starts
    if previous and previous.reason == Reason.PODS_NOT_REUSED and reused <= 0:
        return previous
    could_reuse = 0
    for reading in window.readings:
        earlier = (each for each in window.readings if reading.at - function.idle_timeout < each.at < reading.at)
        could_reuse += min(reading.counts.succeeded, sum(each.counts.cold_starts for each in earlier))
    is_enough = counts.succeeded >= FEWEST_REQUESTS_FOR_REUSE and could_reuse >= FEWEST_MISSED_REUSES
    if is_enough and reused <= (1 - NEARLY_ALL) * could_reuse:
        return Symptom(Reason.PODS_NOT_REUSED, "warning", window.revision)
    return None
