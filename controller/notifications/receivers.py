"""The rules by which each receiver moves through its messages, one at a time and in order.

A worker claims a receiver, sends its next message, and stores the result. A failure is retried with backoff, since the
receiver may be down. But the fault may be in the one message, which must not hold up the others:

- From the third refusal of a message, each is followed at once by a try with a later message. If the receiver
  takes that, the refused message gets one last try. So a message is given up only by a receiver that works.
- A message that got no answer may well have arrived. After two such tries later messages pass it, and it is sent only
  a few more times, with long pauses.
"""

import logging
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import asdict
from datetime import datetime, timedelta
from uuid import uuid4

from django.db.models import Exists, OuterRef, Q, QuerySet

from controller.database import signals
from controller.database.db import writing
from controller.lifecycle.queue import backoff
from controller.models import Delivery, Notification, Receiver, history
from controller.models.history import EventReason, NewEvent
from controller.models.notifications import EVERYONE
from controller.notifications.destinations import LONGEST_SEND, Destination, Failure, FailureType
from controller.notifications.messages import Message

log = logging.getLogger(__name__)

CLAIM_DURATION = timedelta(seconds=LONGEST_SEND + 3)
REFUSALS_IN_ORDER, UNANSWERED_IN_ORDER = 3, 2
UNANSWERED_PAUSES = [timedelta(minutes=each) for each in (1, 5, 30, 120)]
MOST_UNANSWERED = UNANSWERED_IN_ORDER + len(UNANSWERED_PAUSES)


def register(destinations: Sequence[Destination]) -> None:
    """Call it when a leader starts.

    A URL that replaces another, as when a typo is corrected, gets its backlog. It must have the same tags, or it would
    get another team's messages.
    """
    if not destinations:  # The setting may be empty by mistake, so keep the backlogs. A nameless receiver is not shown.
        Receiver.objects.update(name="")
        return
    removed = list(Receiver.objects.exclude(key__in=[each.key for each in destinations]).order_by("name"))
    for destination in destinations:
        fields = {"name": destination.name, "owners": destination.owners}
        receiver, is_new = Receiver.objects.update_or_create(key=destination.key, defaults=fields)
        if is_new and (replaced := next((each for each in removed if each.owners == receiver.owners), None)):
            replaced.backlog.update(receiver=receiver, failures=0, is_last_try=False, not_before=None)
            removed.remove(replaced)
            replaced.delete()
    Receiver.objects.filter(key__in=[each.key for each in removed]).delete()


def post(messages: Collection[Message], now: datetime) -> None:
    """Store the messages for the receivers of their audiences. Call it in a transaction."""
    if not messages:
        return
    by_audience = defaultdict(list)
    for receiver in Receiver.objects.all():
        for audience in receiver.audiences:
            by_audience[audience].append(receiver)
    stored = Notification.objects.bulk_create(Notification(at=now, **asdict(message)) for message in messages)
    Delivery.objects.bulk_create(
        Delivery(receiver=receiver, notification=each) for each in stored for receiver in by_audience[each.audience]
    )
    history.record(_announced(message, now) for message in messages)
    signals.wake_senders()


def due(now: datetime) -> QuerySet[Receiver]:
    has_backlog = Exists(_sendable(now).filter(receiver=OuterRef("pk")))
    return Receiver.objects.filter(has_backlog, Q(retry_at=None) | Q(retry_at__lte=now), claim="")


def claim(key: str, now: datetime) -> Delivery | None:
    """The receiver's next delivery. Its `receiver` has the claim."""
    with writing():
        receiver = due(now).filter(key=key).first()
        if receiver is None:
            return None
        receiver.claim, receiver.claim_until = uuid4().hex, now + CLAIM_DURATION
        receiver.save()
        waiting = _sendable(now).filter(receiver=receiver).select_related("receiver", "notification")
        oldest = waiting.earliest("notification")
        if not receiver.tries_another:
            return oldest
        return waiting.exclude(pk=oldest.pk).order_by("failures", "notification").first() or oldest


def store_result(sent: Delivery, failure: Failure | None, longest_wait: float, now: datetime) -> None:
    """A success counts even if the claim has expired, since the message did arrive."""
    with writing():
        receiver = Receiver.objects.filter(key=sent.receiver.key).first()
        if receiver is None:
            return
        has_the_claim = receiver.claim == sent.receiver.claim
        if failure is None:
            _note_success(receiver, sent, now)
        elif has_the_claim:
            _note_failure(receiver, sent, failure, longest_wait, now)
        if has_the_claim:
            receiver.claim, receiver.claim_until = "", None
        receiver.save()
        if receiver.problem != sent.receiver.problem:
            signals.notify_browsers()


def skip(delivery: Delivery) -> None:
    """Drop a claimed delivery that its receiver has no use for."""
    with writing():
        Delivery.objects.filter(pk=delivery.pk).delete()
        free(Receiver.objects.filter(key=delivery.receiver.key, claim=delivery.receiver.claim))


def free(claimed: QuerySet[Receiver]) -> None:
    claimed.update(claim="", claim_until=None)


def _sendable(now: datetime) -> QuerySet[Delivery]:
    return Delivery.objects.filter(Q(not_before=None) | Q(not_before__lte=now))


def _note_success(receiver: Receiver, sent: Delivery, now: datetime) -> None:
    receiver.delivered_at = now
    _mark_working(receiver)
    receiver.backlog.filter(notification=sent.notification).delete()
    passed = receiver.backlog.filter(notification__lt=sent.notification)
    # A message that came after its own recovery would open an incident that nothing closes.
    closed = set(sent.notification.incidents) if sent.notification.tone == "over" else set()
    for delivery in passed.select_related("notification"):
        if closed.intersection(delivery.notification.incidents):
            delivery.delete()
    passed.filter(failures__gt=0).update(is_last_try=True, not_before=None)


def _note_failure(receiver: Receiver, sent: Delivery, failure: Failure, longest_wait: float, now: datetime) -> None:
    was_another, receiver.tries_another = receiver.tries_another, False
    receiver.attempts += 1
    receiver.failing_since, receiver.problem = receiver.failing_since or now, failure.problem
    receiver.retry_at = now + backoff(receiver.attempts, longest_wait)
    if failure.type == FailureType.UNAVAILABLE:
        receiver.backlog.update(is_last_try=False)
        return
    delivery, failures = receiver.backlog.filter(pk=sent.pk), sent.failures + 1
    delivery.update(failures=failures)
    is_unanswered = failure.type == FailureType.UNANSWERED
    if sent.is_last_try or (is_unanswered and failures >= MOST_UNANSWERED):
        delivery.delete()
        _note_given_up(receiver, sent.notification, failure, now)
        if sent.is_last_try:
            _mark_working(receiver)
            receiver.backlog.update(is_last_try=False)  # It may have gone down since, so each needs its own proof.
    elif failures >= UNANSWERED_IN_ORDER and is_unanswered:
        delivery.update(not_before=now + UNANSWERED_PAUSES[failures - UNANSWERED_IN_ORDER])
        receiver.retry_at = None
    elif failures >= REFUSALS_IN_ORDER and not was_another and receiver.backlog.exclude(pk=sent.pk).exists():
        receiver.tries_another, receiver.retry_at = True, None


def _mark_working(receiver: Receiver) -> None:
    receiver.attempts, receiver.failing_since, receiver.problem = 0, None, ""
    receiver.retry_at, receiver.tries_another = None, False


def _note_given_up(receiver: Receiver, notification: Notification, failure: Failure, now: datetime) -> None:
    message = f"Receiver {receiver.name} is no longer sent this: {notification.title}. {failure.problem}"
    log.warning("%s", message)
    history.record([NewEvent(None, now, EventReason.NOT_DELIVERED, message, {"receiver": receiver.name})])


def _announced(message: Message, now: datetime) -> NewEvent:
    if message.audience == EVERYONE:
        return NewEvent(None, now, EventReason.ANNOUNCED, f"{message.title}.", {"tone": message.tone})
    data = {"tone": message.tone, "owner": message.audience}
    return NewEvent(None, now, EventReason.ANNOUNCED, f"To {message.audience}: {message.title}.", data)
