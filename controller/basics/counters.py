"""Counters for metrics, kept in memory. A worker adds them to the database every few seconds."""

import threading
from collections import defaultdict

ONBOARDING_BUCKETS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)

Amounts = dict[tuple[str, str], float]  # The key is a counter's name and its labels.

_lock = threading.Lock()
_unsaved: defaultdict[tuple[str, str], float] = defaultdict(float)


def add(name: str, *labels: str, amount: float = 1) -> None:
    with _lock:
        _unsaved[name, " ".join(labels)] += amount


def add_onboarding(seconds: float) -> None:
    bucket = next((str(bound) for bound in ONBOARDING_BUCKETS if seconds <= bound), "+Inf")
    add("onboarding", bucket)
    add("onboarding_seconds", amount=seconds)


def unsaved() -> Amounts:
    with _lock:
        return dict(_unsaved)


def mark_saved(amounts: Amounts) -> None:
    """Subtract amounts that `unsaved` returned. Whatever has been counted since then stays for the next save."""
    with _lock:
        for key, amount in amounts.items():
            _unsaved[key] -= amount
            if not _unsaved[key]:
                del _unsaved[key]
