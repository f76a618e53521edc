"""Makes sure that a cluster has one nsdash that writes, with a Lease in the cluster that names its database.

The Lease also has the database's `revision`. The leader raises that in the database first, and then copies it into the
Lease with each renewal. So a database whose revision is behind the Lease's is a restored copy.

A database that the Lease shows not to be the last one that wrote is `superseded`. Its nsdash only observes, until the
Lease has expired or its holder has given it up. It then takes the Lease and holds every pending removal, since it may
lack a hold or a pause that the other database had.

As in client-go, a Lease has expired once this process has seen it unchanged for its duration, so that no two clocks
are compared. Without permission for the Lease nsdash carries on, since an upgrade may come before its RBAC.
"""

import asyncio
import logging
import socket
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from django.db.models import F
from django.db.models.functions import Greatest
from django.utils import timezone

from controller.config import Config
from controller.database import signals
from controller.database.db import Transaction
from controller.kube import leases
from controller.kube.errors import ApiError
from controller.kube.leases import WriterLease
from controller.lifecycle import records
from controller.models import Cluster, Namespace, Phase, Priority, history
from controller.models.history import EventReason, NewEvent

if TYPE_CHECKING:
    from controller.kube.client import KubeClient

log = logging.getLogger(__name__)

RENEW_EVERY, RETRY_AFTER = 3, 0.5
LAST_WRITE_TIMEOUT = 1.5
_NOT_ALLOWED = (403, 404, 405, 501)  # The last three: the server, or a proxy before it, does not have the API.


def note_if_superseded(lease: WriterLease, now: datetime) -> None:
    """Mark the database superseded if the Lease shows a later writer. Start the transaction after reading the Lease."""
    cluster = Cluster.load()
    if cluster.superseded or (lease.database == cluster.database_id and lease.revision <= cluster.revision):
        return
    Cluster.objects.update(superseded=True, observe=True)
    # A database with no ID ran on this cluster before there was a Lease, and another database has run since.
    if cluster.database_id in (lease.database, "") and cluster.uid:
        Cluster.objects.update(restored_at=now)
        cause = "This database is older than the last one that wrote"
        if not cluster.database_id:
            cause = "Another database has written to this cluster since this one last ran, so this may be a backup"
        message = f"{cause}. Tokens work again once an administrator confirms them."
        history.record([NewEvent(None, now, EventReason.RESTORE_DETECTED, message)])
        log.warning("%s", message)
    signals.notify_browsers()


class ClusterLease:
    """Acquires and renews the Lease. The leader's thread calls `step`, and requests run singly on the event loop."""

    def __init__(
        self,
        config: Config,
        client: "KubeClient",
        loop: asyncio.AbstractEventLoop,
        wake: threading.Event,
        transaction: Transaction,
    ) -> None:
        self._config, self._client, self._loop, self._wake, self._transaction = config, client, loop, wake, transaction
        self.is_decided = False  # True once it is known whether this nsdash may write.
        self.problem = ""
        self._request: Future[WriterLease | None] | None = None
        self._is_a_write = False
        self._sent_at, self._next_request_at = timezone.now(), 0.0
        self._held: WriterLease | None = None  # The Lease as this leader last wrote it.
        self._may_write = False  # This nsdash holds the Lease, or has to do without one.
        self._unchanged: tuple[str, float] | None = None  # Another holder's resourceVersion, and when first seen.
        self._warned = False
        with transaction():
            Cluster.objects.filter(database_id="", uid="").update(database_id=uuid4().hex)
            self._is_superseded = Cluster.load().superseded
            Cluster.objects.update(observe=config.observe or self._is_superseded)

    def step(self) -> None:
        if self._request and self._request.done():
            request, self._request = self._request, None
            self._next_request_at = time.monotonic() + RENEW_EVERY
            try:
                lease = request.result()
            except ApiError as error:
                self._on_error(error)
            else:
                self.problem = ""
                if self._is_a_write:
                    self._on_written(lease)
                else:
                    self._on_read(lease)
        if self._request is None and time.monotonic() >= self._next_request_at:
            if self._held:
                self._write(self._held)
            else:
                self._send(leases.read(self._client), is_a_write=False)

    def take_over_if_superseded(self, hold_removals: Callable[[datetime], None], now: datetime) -> None:
        """Start writing, if this database was superseded and now may. Call it once the cluster has been listed."""
        if not (self._may_write and self._is_superseded):
            return
        with self._transaction():
            hold_removals(now)
            Cluster.objects.update(superseded=False, observe=False, other_writer="")
            records.request_all(Namespace.objects.exclude(phase=Phase.REMOVED), now, Priority.FLEET)
            message = "This nsdash now writes in place of the last one. Any removal that was pending is held."
            history.record([NewEvent(None, now, EventReason.LEASE_CHANGED, message, {"writer": None})])
        self._is_superseded = False
        log.info("%s", message)

    def write_last(self, *, release: bool) -> None:
        """Write the final revision into the Lease on a clean stop. With `release`, also give the Lease up."""
        with suppress(ApiError, TimeoutError):
            if self._request:
                self._request.result(LAST_WRITE_TIMEOUT)
                self._next_request_at = time.monotonic() + RENEW_EVERY
                self.step()
            if self._held and not self._request:
                self._write(self._held, release=release)
                assert self._request
                self._request.result(LAST_WRITE_TIMEOUT)

    def stop(self) -> None:
        if self._request:
            self._request.cancel()

    def _on_read(self, lease: WriterLease | None) -> None:
        self._may_write = False
        with self._transaction():
            if lease:
                note_if_superseded(lease, timezone.now())
            cluster = Cluster.load()
            self._is_superseded = cluster.superseded
            is_taken = cluster.superseded and self._is_live(lease, cluster)
            self._note_other_writer(cluster, (str(lease) if lease else cluster.other_writer) if is_taken else "")
            if is_taken or self._config.observe:
                Cluster.objects.update(lease_expires_at=None)
        if is_taken or self._config.observe:
            self.is_decided = True
        else:
            self._write(lease)

    def _is_live(self, lease: WriterLease | None, cluster: Cluster) -> bool:
        # An nsdash that was observing waits even if the Lease was given up or deleted. Otherwise it would take over
        # whenever the writer restarts.
        if not (lease and lease.holder) and not cluster.other_writer:
            return False
        version = lease.resource_version if lease else ""
        if self._unchanged is None or self._unchanged[0] != version:
            self._unchanged = version, time.monotonic()
        return time.monotonic() - self._unchanged[1] < (lease.seconds if lease else leases.DURATION)

    def _note_other_writer(self, cluster: Cluster, writer: str) -> None:
        if writer == cluster.other_writer:
            return
        Cluster.objects.update(other_writer=writer)
        signals.notify_browsers()
        if writer and not cluster.other_writer:
            message = f"Another nsdash holds the Lease {leases.TITLE}, so this one only observes: {writer}."
            history.record([NewEvent(None, timezone.now(), EventReason.LEASE_CHANGED, message, {"writer": writer})])
            log.warning("%s", message)

    def _write(self, before: WriterLease | None, *, release: bool = False) -> None:
        with self._transaction():
            Cluster.objects.filter(database_id="").update(database_id=uuid4().hex)
            Cluster.objects.update(revision=Greatest(F("revision"), before.revision if before else 0) + 1)
            cluster = Cluster.load()
        self._sent_at = timezone.now()
        lease = WriterLease(
            holder="" if release else socket.gethostname(),
            database=cluster.database_id,
            revision=cluster.revision,
            dashboard=self._config.dashboard_url,
            renewed_at=self._sent_at,
            resource_version=before.resource_version if before else "",
        )
        self._send(leases.write(self._client, lease), is_a_write=True)

    def _on_written(self, lease: WriterLease | None) -> None:
        self._held, self._may_write, self.is_decided, self._warned = lease, True, True, False
        with self._transaction():
            Cluster.objects.update(lease_expires_at=self._sent_at + timedelta(seconds=leases.DURATION))

    def _on_error(self, error: ApiError) -> None:
        # The holder may have been unable to reach the server too, so the wait for its Lease starts again.
        self._held = self._unchanged = None
        self._may_write = False
        if error.status not in _NOT_ALLOWED:
            self._next_request_at = time.monotonic() + RETRY_AFTER
            self.problem = f"Cannot renew the Lease {leases.TITLE}, so nothing is written: {error}"
            return
        with self._transaction():
            Cluster.objects.update(lease_expires_at=None)
            cluster = Cluster.load()
        self._is_superseded, self.is_decided, self.problem = cluster.superseded, True, ""
        self._may_write = not (cluster.other_writer or self._config.observe)
        if self._may_write and not self._warned:
            log.warning(
                "Going on without the Lease %s, so a second nsdash would not be noticed: %s", leases.TITLE, error
            )
        self._warned = True

    def _send(self, request: Coroutine[Any, Any, WriterLease | None], *, is_a_write: bool) -> None:
        self._request, self._is_a_write = asyncio.run_coroutine_threadsafe(request, self._loop), is_a_write
        self._request.add_done_callback(lambda _: self._wake.set())
