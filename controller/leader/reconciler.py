"""The work that time causes: retries, expired claims and pauses, grace periods and old history."""

from datetime import datetime, timedelta

from controller.database import signals
from controller.dispatch import claims
from controller.kube.kinds import Availability
from controller.kube.objects import RunningPod
from controller.leader.handler import EventHandler
from controller.lifecycle import actions, gate, records
from controller.models import (
    Cluster,
    Event,
    FormerRoute,
    Namespace,
    Notification,
    OwnedObject,
    Phase,
    Priority,
    ProfileTemplate,
)
from controller.models.history import CONTROLLER
from controller.models.states import MANAGED
from controller.profiles.kinds import TenantProfile

STALLED_AFTER = timedelta(seconds=20)
BATCH = 500


class Reconciler:
    def __init__(self, handler: EventHandler) -> None:
        self._handler, self._config = handler, handler.config
        self._head: object = None  # The work at the front of the queue. If that does not change, nothing moves.
        self._head_since: datetime | None = None

    def wake_due(self, now: datetime) -> bool:
        """Send a message for due work, in case it is a retry or its message was lost. False if there is none."""
        head = claims.due(now).values_list("uid", "due_at").first()
        if head != self._head:
            self._head, self._head_since = head, now if head else None
        if head:
            signals.wake_workers()
        return head is not None

    def is_stalled(self, now: datetime) -> bool:
        return self._head_since is not None and now - self._head_since > STALLED_AFTER

    def start_removals(self, now: datetime) -> None:
        """Call this only while the watcher is fresh: a label or a profile may have returned unseen."""
        if not gate.has_work():
            return
        handler, config = self._handler, self._config
        knows_profiles = handler.kinds.state(TenantProfile) == Availability.WATCHED
        with handler.transaction():
            may_write = not config.observe and Cluster.load().may_write(now)
            gate.let_objects_through(config, now, may_write=may_write, knows_profiles=knows_profiles)
            if may_write and (removing := gate.let_tenants_through(config, now)):
                handler.namespaces.note_phases(removing)
                handler.refresh([record.name for record in removing], now)

    def finish_removals(self, now: datetime) -> None:
        """Call this too only while the watcher is fresh."""
        sees_pods = self._handler.kinds.state(RunningPod) == Availability.WATCHED
        with self._handler.transaction():
            self._handler.namespaces.reopen_for_recorded_objects(now, sees_pods=sees_pods)

    def hold_removals(self, now: datetime) -> None:
        """For a database that is not the last one that wrote. Call it in a transaction."""
        stopped = gate.hold_everything(self._config, now)
        self._handler.namespaces.note_phases(stopped)
        self._handler.refresh(set(self._handler.namespaces.leaving), now)

    def expire(self, now: datetime) -> None:
        with self._handler.transaction():
            claims.give_back(Namespace.objects.filter(claim_until__lt=now), now)
            if (ended := Namespace.objects.filter(paused=True, paused_until__lte=now)).exists():
                actions.resume(ended, CONTROLLER, "The pause expired.")
            if Cluster.objects.filter(paused_until__lte=now).exists():
                actions.resume_all(CONTROLLER, "The pause expired.")

    def requeue_passed_over(self, now: datetime) -> None:
        """In a rolling upgrade, a worker of the first release may claim work for some components, and run none."""
        passed_over = (
            Namespace.objects.filter(claim="", phase__in=MANAGED).exclude(due_part="").exclude(due_at__lte=now)
        )
        if passed_over.exists():
            with self._handler.transaction():
                records.request_all(passed_over, now, Priority.FLEET)

    def prune_templates(self) -> None:
        unused = ProfileTemplate.objects.all()
        for column in ("template", "held_template"):
            unused = unused.exclude(key__in=OwnedObject.objects.values(column))
        with self._handler.transaction():
            unused.delete()

    def prune_history(self, now: datetime) -> bool:
        """Delete one batch of what has expired. True if there may be more."""
        if not self._config.history_retention:
            return False
        cutoff = now - timedelta(seconds=self._config.history_retention)
        old = Event.objects.filter(at__lt=cutoff).values_list("pk", flat=True)
        expired = Namespace.objects.filter(phase=Phase.REMOVED, gone=True, phase_since__lt=cutoff)
        with self._handler.transaction():
            events, namespaces = list(old[: 10 * BATCH]), list(expired.values_list("pk", flat=True)[:BATCH])
            Event.objects.filter(pk__in=events).delete()
            Namespace.objects.filter(pk__in=namespaces).delete()
            FormerRoute.objects.filter(at__lt=cutoff).delete()
            Notification.objects.filter(at__lt=cutoff).delete()
        return len(events) == 10 * BATCH or len(namespaces) == BATCH
