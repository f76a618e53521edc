"""What happened to one function's requests in some span of time."""

from collections.abc import Iterable

import msgspec

FunctionKey = tuple[str, str]  # The Function's namespace and name.


class Counts(msgspec.Struct, array_like=True):
    """These are stored as a JSON array, so a new field goes at the end."""

    requests: int = 0
    succeeded: int = 0  # Answered with a status below 400.
    failed: int = 0  # Answered with 5xx.
    refused: int = 0  # Answered with 429.
    abandoned: int = 0  # The caller gave up, which the router counts as 499.
    cold_starts: int = 0
    failed_cold_starts: int = 0
    seconds: float = 0  # Until the headers of the answer, over all requests.
    failed_seconds: float = 0  # The same, over the failed requests.
    status: int = 0  # One of the 5xx statuses that were seen.

    def add(self, other: "Counts") -> None:
        self.requests += other.requests
        self.succeeded += other.succeeded
        self.failed += other.failed
        self.refused += other.refused
        self.abandoned += other.abandoned
        self.cold_starts += other.cold_starts
        self.failed_cold_starts += other.failed_cold_starts
        self.seconds = round(self.seconds + other.seconds, 4)
        self.failed_seconds = round(self.failed_seconds + other.failed_seconds, 4)
        self.status = other.status or self.status

    @property
    def unanswered(self) -> int:
        """The requests that may be the function's fault. Any other 4xx is the caller's."""
        return self.failed + self.refused + self.abandoned

    @property
    def is_eventful(self) -> bool:
        """False if running pods simply answered every request, which is the usual case and needs no judging."""
        return bool(self.unanswered or self.cold_starts or self.failed_cold_starts)

    @property
    def mean_seconds(self) -> float | None:
        return round(self.seconds / self.requests, 4) if self.requests else None


def total(parts: Iterable[Counts]) -> Counts:
    counts = Counts()
    for part in parts:
        counts.add(part)
    return counts
