"""The database row that makes one worker the leader, and that fences off an earlier one."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from django.utils import timezone

from controller.database.db import writing
from controller.models import Lease

DURATION = timedelta(seconds=12)


class LeaseLost(Exception):
    pass


class LeaderTerm:
    """One unbroken period in which a worker is the leader."""

    def __init__(self, number: int) -> None:
        self._row = Lease.objects.filter(term=number).exclude(holder="")

    @contextmanager
    def fenced(self) -> Iterator[None]:
        """A transaction that renews the lease, and does not start if another worker has taken it."""
        with writing():
            if not self._row.update(expires_at=timezone.now() + DURATION):
                raise LeaseLost
            yield

    def release(self) -> None:
        with writing():
            self._row.update(holder="", expires_at=None)


def acquire(holder: str, now: datetime) -> LeaderTerm | None:
    def free(lease: Lease | None) -> bool:
        return not lease or not lease.expires_at or lease.expires_at < now or lease.holder == holder

    if not free(Lease.objects.first()):  # Followers poll, so they check before they take the write lock.
        return None
    with writing():
        lease = Lease.objects.first() or Lease(pk=1)
        if not free(lease):
            return None
        lease.holder, lease.term, lease.expires_at = holder, lease.term + 1, now + DURATION
        lease.save()
    return LeaderTerm(lease.term)
