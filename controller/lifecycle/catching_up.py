"""Tells when the workers have judged all that was due at the moment that nsdash became fresh."""

from datetime import datetime, timedelta

from controller.lifecycle.queue import CLAIM_LASTS
from controller.models import ComponentStatus, Namespace

LONGEST = timedelta(minutes=5)  # Urgent work can keep a sweep waiting.


class CatchingUp:
    def __init__(self) -> None:
        self._fresh_since: datetime | None = None
        self._claimed_by: datetime | None = None  # When the last of that work had been claimed.
        self._is_over = False

    def is_over(self, now: datetime, *, fresh: bool) -> bool:
        """Call it as time passes."""
        if not fresh:
            self._fresh_since, self._claimed_by, self._is_over = None, None, False
        elif not self._is_over:
            since = self._fresh_since = self._fresh_since or now
            self._is_over = now - since > LONGEST or self._is_answered(since, now)
        return self._is_over

    def _is_answered(self, since: datetime, now: datetime) -> bool:
        if not self._claimed_by:
            if Namespace.objects.filter(due_at__lte=since, dirty=True).exists():
                return False
            self._claimed_by = now
        lapses_by = self._claimed_by + CLAIM_LASTS
        # A slow component answers after its round has ended, under a claim of its own.
        slow = ComponentStatus.objects.exclude(claim="").filter(due_at__lte=lapses_by)
        return not (Namespace.objects.filter(claim_until__lte=lapses_by).exists() or slow.exists())
