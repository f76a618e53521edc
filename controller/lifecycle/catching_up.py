"""Tells when the workers have caught up after a start or an outage.

When nsdash becomes fresh (in contact with the cluster), stored findings may still be out of date. `CatchingUp` notes
which namespaces have work at that moment, and drops each from the set once it is seen idle. Work that arrives later in
other namespaces is ignored, or a busy cluster would never catch up. Catching up is over when the set is empty, when
only slow components have been left for `SLOW_COMPONENT_TIMEOUT`, or after `TIMEOUT`.
"""

from datetime import datetime, timedelta

from django.db.models import BooleanField, ExpressionWrapper, Q

from controller.lifecycle.records import under_way
from controller.models import Namespace, Priority

TIMEOUT = timedelta(minutes=5)  # Urgent work can keep a sweep waiting.
SLOW_COMPONENT_TIMEOUT = timedelta(seconds=10)


class CatchingUp:
    def __init__(self) -> None:
        self._fresh_since: datetime | None = None
        self._awaited: set[str] = set()
        self._queued_at: datetime | None = None  # When an awaited namespace was last seen due or in a round.
        self._is_over = False

    def is_over(self, now: datetime, *, fresh: bool) -> bool:
        """True once the workers have caught up. Call this regularly, since each call updates the state."""
        if not fresh:
            self._fresh_since, self._is_over = None, False
        elif not self._is_over:
            self._is_over = self._has_caught_up(now)
        return self._is_over

    def _has_caught_up(self, now: datetime) -> bool:
        busy = _busy(now)
        if self._fresh_since is None:
            self._fresh_since, self._awaited, self._queued_at = now, set(busy), now
        self._awaited &= busy.keys()
        if any(busy[uid] for uid in self._awaited):
            self._queued_at = now
        only_slow_components_left = now - (self._queued_at or now) > SLOW_COMPONENT_TIMEOUT
        return not self._awaited or only_slow_components_left or now - self._fresh_since > TIMEOUT


def _busy(now: datetime) -> dict[str, bool]:
    """Map each busy namespace's UID to True if it is due or in a round, or False if only a slow component runs.

    This is one query, because a namespace could move between those states and be missed by two.
    """
    is_due = Q(due_at__lte=now) | Q(dirty=True) | Q(priority__lte=Priority.URGENT)  # `now` may be behind a worker's.
    queued = Q(is_due, due_at__isnull=False) | Q(claim_until__isnull=False)
    rows = Namespace.objects.filter(queued | under_way()).annotate(queued=ExpressionWrapper(queued, BooleanField()))
    return dict(rows.values_list("uid", "queued"))
