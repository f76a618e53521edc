"""The leader's part in notifications: it decides what to announce, and makes sure that stored ones are delivered."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from controller.config import Config
from controller.database import signals
from controller.database.db import Transaction
from controller.models import Receiver
from controller.models.notifications import EVERYONE
from controller.notifications import announcer, receivers
from controller.notifications.destinations import Destination

# A term also begins when the database comes back. A worker that could not store a delivery gets time to do so.
FREES_CLAIMS_AFTER = timedelta(seconds=5)


class Notifying:
    def __init__(
        self, config: Config, destinations: Sequence[Destination], transaction: Transaction, now: datetime
    ) -> None:
        self._transaction, self._began = transaction, now
        audiences = {audience for each in destinations for audience in each.owners or [EVERYONE]}
        self._announcer = announcer.Announcer(config, audiences, transaction) if audiences else None
        with transaction():
            announcer.forget_unwanted(config, audiences)
            receivers.register(destinations)

    def step(self, now: datetime, *, stale: str) -> None:
        if self._announcer is None:
            return
        self._announcer.step(now, stale=stale)
        expired = Receiver.objects.filter(claim_until__lt=now)
        if now - self._began > FREES_CLAIMS_AFTER and expired.exists():
            with self._transaction():
                receivers.free(expired)
        if receivers.due(now).exists():  # A retry, or a message that was lost.
            signals.wake_senders()
