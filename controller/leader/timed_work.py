"""The work that time causes: retries, expired claims and pauses, grace periods and old history.

The pages and the API call this the reconciler.
"""

from datetime import datetime, timedelta

from controller.database import signals
from controller.dispatch import claims
from controller.kube.kinds import Availability
from controller.kube.objects import RunningPod
from controller.leader.controllers import Controllers
from controller.lifecycle import actions, gate, silences
from controller.models import (
    Cluster,
    ErrorPeriod,
    Event,
    FormerRoute,
    Namespace,
    Notification,
    OwnedObject,
    Phase,
    ProfileTemplate,
    Silence,
)
from controller.models.history import CONTROLLER
from controller.profiles.kinds import TenantProfile

STALLED_AFTER = timedelta(seconds=20)
BATCH = 500


class TimedWork:
    def __init__(self, controllers: Controllers) -> None:
        self._controllers, self._config, self._transaction = controllers, controllers.config, controllers.transaction
        self._head: tuple[str, datetime | None] | None = None  # The UID and the due time of the first due namespace.
        self._moved_at: datetime | None = None  # When the queue last moved. None while it is empty.

    def wake_due(self, now: datetime) -> None:
        """Send a message for due work, in case it is a retry or its message was lost."""
        due = claims.due(now)
        # Work that overtakes the head of the queue is no progress. Only the head being claimed is.
        head_still_waits = self._head is not None and due.filter(uid=self._head[0], due_at=self._head[1]).exists()
        self._head = due.values_list("uid", "due_at").first()
        if not head_still_waits:
            self._moved_at = now if self._head else None
        if self._head:
            signals.wake_workers()

    def is_stalled(self, now: datetime) -> bool:
        return self._moved_at is not None and now - self._moved_at > STALLED_AFTER

    def start_removals(self, now: datetime) -> None:
        """Call this only while the watcher is fresh: a label or a profile may have returned unseen."""
        if not gate.has_work():
            return
        controllers, config = self._controllers, self._config
        knows_profiles = controllers.kinds.state(TenantProfile) == Availability.WATCHED
        with self._transaction():
            may_write = not config.observe and Cluster.load().may_write(now)
            gate.let_objects_through(config, now, may_write=may_write, knows_profiles=knows_profiles)
            if may_write and (removing := gate.let_tenants_through(config, now)):
                controllers.namespaces.note_phases(removing)
                controllers.serving.refresh_holds_routes_and_notices([record.name for record in removing], now)

    def restart_removals(self, now: datetime) -> None:
        """Restart the removals that have objects left to delete. Call this only while the watcher is fresh."""
        sees_pods = self._controllers.kinds.state(RunningPod) == Availability.WATCHED
        with self._transaction():
            self._controllers.namespaces.reopen_for_recorded_objects(now, sees_pods=sees_pods)

    def hold_removals(self, now: datetime) -> None:
        """Hold every pending removal after a restore or a takeover. Call this in a transaction."""
        stopped = gate.hold_everything(self._config, now)
        self._controllers.namespaces.note_phases(stopped)
        self._controllers.serving.refresh_holds_routes_and_notices(set(self._controllers.namespaces.leaving), now)

    def expire(self, now: datetime) -> None:
        with self._transaction():
            claims.release(Namespace.objects.filter(claim_until__lt=now), now)
            if (ended := Namespace.objects.filter(paused=True, paused_until__lte=now)).exists():
                actions.resume(ended, CONTROLLER, "The pause expired.")
            if Cluster.objects.filter(paused_until__lte=now).exists():
                actions.resume_all(CONTROLLER, "The pause expired.")
            if (expired := Silence.objects.filter(until__lte=now)).exists():
                silences.end(expired, None, now)

    def prune_templates(self) -> None:
        unused = ProfileTemplate.objects.all()
        for column in ("template", "held_template"):
            unused = unused.exclude(key__in=OwnedObject.objects.values(column))
        with self._transaction():
            unused.delete()

    def prune_history(self, now: datetime) -> bool:
        """Delete one batch of what has expired. True if there may be more."""
        if not self._config.history_retention:
            return False
        cutoff = now - timedelta(seconds=self._config.history_retention)
        old = Event.objects.filter(at__lt=cutoff).values_list("pk", flat=True)
        expired = Namespace.objects.filter(phase=Phase.REMOVED, gone=True, phase_since__lt=cutoff)
        with self._transaction():
            events, namespaces = list(old[: 10 * BATCH]), list(expired.values_list("pk", flat=True)[:BATCH])
            Event.objects.filter(pk__in=events).delete()
            Namespace.objects.filter(pk__in=namespaces).delete()
            FormerRoute.objects.filter(at__lt=cutoff).delete()
            ErrorPeriod.objects.filter(ended_at__lt=cutoff).delete()
            Notification.objects.filter(at__lt=cutoff).delete()
        return len(events) == 10 * BATCH or len(namespaces) == BATCH
