"""Tells when the workers have judged all that was due at the moment that nsdash became fresh.

It notes which namespaces had work at that moment, and strikes each off once it is seen with none.
"""

from datetime import datetime, timedelta

from django.db.models import BooleanField, ExpressionWrapper, Q

from controller.lifecycle.records import under_way
from controller.models import Namespace, Priority

LONGEST = timedelta(minutes=5)  # Urgent work can keep a sweep waiting.
WAITS_FOR_SLOW_ONES = timedelta(seconds=10)


class CatchingUp:
    def __init__(self) -> None:
        self._fresh_since: datetime | None = None
        self._awaited: set[str] = set()
        self._queued_at: datetime | None = None  # When one of those was last seen waiting for a round, or in one.
        self._is_over = False

    def is_over(self, now: datetime, *, fresh: bool) -> bool:
        """Call it as time passes."""
        if not fresh:
            self._fresh_since, self._is_over = None, False
        elif not self._is_over:
            self._is_over = self._is_answered(now)
        return self._is_over

    def _is_answered(self, now: datetime) -> bool:
        busy = _busy(now)
        if self._fresh_since is None:
            self._fresh_since, self._awaited, self._queued_at = now, set(busy), now
        self._awaited &= busy.keys()
        if any(busy[uid] for uid in self._awaited):
            self._queued_at = now
        only_hung_ones = now - (self._queued_at or now) > WAITS_FOR_SLOW_ONES
        return not self._awaited or only_hung_ones or now - self._fresh_since > LONGEST


def _busy(now: datetime) -> dict[str, bool]:
    """By UID: True if it is due or in a round, and False if only a slow component is running on.

    This is one query, since work moves between those states.
    """
    is_due = Q(due_at__lte=now) | Q(dirty=True) | Q(priority__lte=Priority.URGENT)  # `now` may be behind a worker's.
    queued = Q(is_due, due_at__isnull=False) | Q(claim_until__isnull=False)
    rows = Namespace.objects.filter(queued | under_way()).annotate(queued=ExpressionWrapper(queued, BooleanField()))
    return dict(rows.values_list("uid", "queued"))
