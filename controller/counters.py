"""Counts kept in memory, and added to the database every few seconds."""

import threading
from collections import defaultdict

ONBOARDING_BUCKETS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)

_lock = threading.Lock()
_unsaved: defaultdict[tuple[str, str], float] = defaultdict(float)


def add(name: str, *labels: str, amount: float = 1) -> None:
    with _lock:
        _unsaved[name, " ".join(labels)] += amount


def add_onboarding(seconds: float) -> None:
    add("onboarding", next((str(bound) for bound in ONBOARDING_BUCKETS if seconds <= bound), "+Inf"))
    add("onboarding_seconds", amount=seconds)


def flush() -> None:
    # Imported here because the Kubernetes client counts its calls without Django.
    from controller.db import save_all, writing
    from controller.models import Counter

    with _lock:
        amounts = dict(_unsaved)
    if not amounts:
        return
    with writing():
        totals = {
            (name, labels): value for name, labels, value in Counter.objects.values_list("name", "labels", "value")
        }
        rows = [Counter(name=k[0], labels=k[1], value=totals.get(k, 0) + amount) for k, amount in amounts.items()]
        save_all(rows, key=("name", "labels"))
    with _lock:
        for key, amount in amounts.items():
            _unsaved[key] -= amount
            if not _unsaved[key]:
                del _unsaved[key]
