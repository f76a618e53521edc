"""The rules by which each receiver moves through the stored notifications, one at a time and in order.

A worker claims a receiver, sends its next message, and stores the result. Only a worker that dies between the last
two steps makes a message go out twice.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta
from uuid import uuid4

from django.db.models import Exists, Max, OuterRef, Q, QuerySet

from controller.database import signals
from controller.database.db import writing
from controller.lifecycle.queue import backoff
from controller.models import Notification, Receiver
from controller.notifications.services import LONGEST_SEND, Destination

CLAIM_DURATION = timedelta(seconds=LONGEST_SEND + 3)


def register(services: Sequence[Destination]) -> None:
    """Call it when a leader starts. A URL that replaces another, as when a typo is corrected, gets its backlog."""
    if not services:  # The setting may be empty by mistake, so keep the backlogs. A nameless receiver is not shown.
        Receiver.objects.update(name="")
        return
    known = dict(Receiver.objects.values_list("key", "delivered_up_to"))
    removed = Receiver.objects.exclude(key__in=[service.key for service in services])
    vacant = list(removed.order_by("name").values_list("delivered_up_to", flat=True))
    newest = Notification.objects.aggregate(id=Max("pk"))["id"] or 0
    removed.delete()
    for service in services:
        if service.key in known:
            Receiver.objects.filter(key=service.key).update(name=service.name)
        else:
            start = vacant.pop(0) if vacant else newest
            Receiver.objects.create(key=service.key, name=service.name, delivered_up_to=start)


def due(now: datetime) -> QuerySet[Receiver]:
    has_backlog = Exists(Notification.objects.filter(pk__gt=OuterRef("delivered_up_to")))
    return Receiver.objects.filter(has_backlog, Q(retry_at=None) | Q(retry_at__lte=now), claim="")


def claim(key: str, now: datetime) -> tuple[Receiver, Notification] | None:
    with writing():
        receiver = due(now).filter(key=key).first()
        if receiver is None:
            return None
        receiver.claim, receiver.claim_until = uuid4().hex, now + CLAIM_DURATION
        receiver.save()
        return receiver, receiver.backlog[0]


def store_result(claimed: Receiver, sent: Notification, problem: str, longest_wait: float, now: datetime) -> None:
    """A success counts even if the claim has expired, since the message did arrive."""
    with writing():
        receiver = Receiver.objects.filter(key=claimed.key).first()
        if receiver is None:
            return
        if not problem:
            receiver.delivered_up_to, receiver.delivered_at = max(receiver.delivered_up_to, sent.pk), now
            receiver.attempts, receiver.failing_since, receiver.retry_at, receiver.problem = 0, None, None, ""
        elif receiver.claim == claimed.claim:
            receiver.attempts += 1
            receiver.failing_since, receiver.problem = receiver.failing_since or now, problem
            receiver.retry_at = now + backoff(receiver.attempts, longest_wait)
        if receiver.claim == claimed.claim:
            receiver.claim, receiver.claim_until = "", None
        receiver.save()
        if receiver.problem != claimed.problem:
            signals.notify_browsers()


def free(claimed: QuerySet[Receiver]) -> None:
    claimed.update(claim="", claim_until=None)
