"""What nsdash knows about each namespace that it manages or once managed."""

from collections.abc import Iterable

from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Now
from django.db.models.lookups import GreaterThan
from django.utils import timezone

from controller.findings import Fix
from controller.fission.control_plane import as_bits
from controller.fission.services import ServiceName
from controller.models.states import MANAGED, OBSERVED, Health, Phase, Priority, State


class Pausable(models.Model):
    paused = models.BooleanField(default=False)
    paused_by = models.TextField(blank=True, default="")
    pause_reason = models.TextField(blank=True, default="")
    paused_until = models.DateTimeField(null=True, blank=True)

    class Meta:
        abstract = True


class Namespace(Pausable):
    uid = models.CharField("UID", primary_key=True, max_length=64)
    name = models.CharField(max_length=63)
    first_seen = models.DateTimeField()
    wanted_by = models.TextField(help_text="The selector or list under which it was last managed.")
    owner = models.CharField(max_length=63, blank=True, default="", db_default="", help_text="Its team's label.")
    gone = models.BooleanField(default=False, help_text="The cluster no longer has this UID.")

    phase = models.CharField(max_length=12, choices=Phase, default=Phase.PENDING)
    phase_since = models.DateTimeField()
    health = models.CharField(max_length=8, choices=Health, default=Health.UNKNOWN)
    error_since = models.DateTimeField(null=True, blank=True, help_text="Set while `health` is error.")
    served = models.CharField(max_length=8, default="unknown")
    depends_on = models.BigIntegerField(default=0, db_default=0, help_text="Fission's services, each as a bit.")

    # Its place in the queue. controller/lifecycle/queue.py has the rules.
    generation = models.BigIntegerField(default=1)
    observed_generation = models.BigIntegerField(default=0)
    judged_generation = models.BigIntegerField(default=0, help_text="That of the last round that ended.")
    resync_generation = models.BigIntegerField(default=0, help_text="The last one that a resync made.")
    due_at = models.DateTimeField(null=True, blank=True)
    priority = models.SmallIntegerField(choices=Priority, default=Priority.SWEEP)
    dirty = models.BooleanField(default=False, help_text="Every component is due, not only the retries.")
    due_components = models.TextField(blank=True, default="", help_text="Or only these, with commas between.")
    claim = models.CharField(max_length=32, blank=True, default="")
    claim_until = models.DateTimeField(null=True, blank=True)

    remove_at = models.DateTimeField(null=True, blank=True)
    holds = models.JSONField(null=True, blank=True, help_text="The message of each, by its reason. Null if none.")
    released = models.BooleanField(default=False)
    removal_allowed_at = models.DateTimeField(null=True, blank=True, help_text="When the gate last let one through.")
    removed_by = models.CharField(max_length=16, blank=True, default="", help_text="The strategy used.")

    status_outdated = models.BooleanField(
        default=True, db_default=True, help_text="It was saved since the leader compared it with its TenantStatus."
    )

    class Meta:
        indexes = [
            # Lists, searches and counts are answered from these without reading rows.
            models.Index(fields=["name", "first_seen", "phase", "health"], name="namespace_by_name"),
            models.Index(fields=["phase", "health"], name="namespace_by_phase"),
            models.Index(fields=["phase_since"], name="namespace_by_change"),
            models.Index(fields=["owner"], name="namespace_by_owner"),
            # Claims and the reconciler, which would otherwise scan an idle fleet.
            models.Index(fields=["priority", "due_at"], name="namespace_due", condition=Q(due_at__isnull=False)),
            models.Index(fields=["claim_until"], name="namespace_claimed", condition=Q(claim_until__isnull=False)),
            models.Index(fields=["remove_at"], name="namespace_leaving", condition=Q(remove_at__isnull=False)),
            models.Index(fields=["name"], name="namespace_held", condition=Q(holds__isnull=False)),
            models.Index(
                fields=["removal_allowed_at"],
                name="namespace_removal_allowed",
                condition=Q(removal_allowed_at__isnull=False),
            ),
            models.Index(fields=["paused_until"], name="namespace_paused", condition=Q(paused=True)),
            # The leader's publisher, which asks several times a second.
            models.Index(fields=["uid"], name="namespace_status_outdated", condition=Q(status_outdated=True)),
        ]

    def __str__(self) -> str:
        return f"{self.name} (deleted, {self.uid[:8]})" if self.gone else self.name

    @property
    def is_only_observed(self) -> bool:
        """True if `--observe` took the namespace in, and nsdash has not onboarded it since."""
        return self.wanted_by in OBSERVED

    @property
    def was_ever_managed(self) -> bool:
        return not self.is_only_observed or bool(self.removed_by)


class ComponentStatus(models.Model):
    namespace = models.ForeignKey(Namespace, models.CASCADE, related_name="statuses", db_index=False)
    component = models.CharField(max_length=100)
    state = models.CharField(max_length=8, choices=State, default=State.PENDING)
    reason = models.TextField(blank=True, default="")
    message = models.TextField(blank=True, default="")
    attempts = models.IntegerField(default=0, help_text="Failures in a row.")
    due_at = models.DateTimeField(null=True, blank=True, help_text="The next retry or recheck.")
    severity = models.CharField(max_length=8, blank=True, default="", help_text="Of its worst finding.")
    broken = models.IntegerField(default=0, db_default=0, help_text="How many of the things it judges are broken.")
    idle = models.BooleanField(default=False, db_default=False, help_text="It has nothing to judge or provide here.")
    details = models.JSONField(null=True, blank=True)
    unchecked = models.JSONField(null=True, blank=True)
    ignored = models.JSONField(null=True, blank=True, help_text="The findings that the tenant has chosen to ignore.")
    findings_digest = models.CharField(max_length=32, blank=True, default="")
    proof = models.TextField(blank=True, default="", help_text="What access was proved for.")
    inventory = models.JSONField(null=True, blank=True, help_text="What it has written to the cluster.")

    # Set only while a slow component runs on after the others were stored.
    claim = models.CharField(max_length=32, blank=True, default="")
    behind = models.BigIntegerField(null=True, blank=True, help_text="The generation it last answered.")

    class Meta:
        verbose_name_plural = "component statuses"
        constraints = [models.UniqueConstraint(fields=["namespace", "component"], name="one_status")]

    def __str__(self) -> str:
        return f"{self.component}: {self.state}"


class StoredFinding(models.Model):
    """A `Finding` of one component in one tenant, with the time at which it began."""

    namespace = models.ForeignKey(Namespace, models.CASCADE, related_name="findings")
    component = models.CharField(max_length=100)
    severity = models.CharField(max_length=8)
    reason = models.CharField(max_length=100)
    object = models.TextField()
    message = models.TextField()
    fix = models.TextField(blank=True)
    command = models.TextField(blank=True, default="", db_default="", help_text="The part of the fix that can be run.")
    other = models.CharField(max_length=63, blank=True, help_text="Another tenant that the message names.")
    redacted = models.TextField(blank=True, help_text="The message for those who may not see that tenant.")
    first_of_cause = models.BooleanField(help_text="Set on one row per component and cause, so causes count cheaply.")
    since = models.DateTimeField(default=timezone.now, db_default=Now(), help_text="When nsdash first saw it.")

    class Meta:
        db_table, verbose_name = "controller_finding", "finding"
        indexes = [
            models.Index(
                fields=["reason", "severity", "namespace"], name="finding_cause", condition=Q(first_of_cause=True)
            )
        ]

    def __str__(self) -> str:
        return f"{self.reason}: {self.object}"

    @property
    def whole_fix(self) -> Fix:
        return Fix.from_stored(self.fix, self.command)


class Event(models.Model):
    """One history entry, written by `history.record`. `namespace` is null if the entry concerns all of nsdash."""

    namespace = models.ForeignKey(Namespace, models.CASCADE, null=True, blank=True, related_name="events")
    at = models.DateTimeField(db_index=True)
    actor = models.TextField()
    reason = models.CharField(max_length=100)
    message = models.TextField()
    phase = models.CharField(max_length=12, choices=Phase, blank=True, help_text="The phase it entered.")
    data = models.JSONField(null=True, blank=True, help_text="The facts of the message, for programs.")

    class Meta:
        verbose_name = "history entry"
        verbose_name_plural = "history"
        indexes = [models.Index(fields=["reason"], name="event_by_reason")]

    def __str__(self) -> str:
        return f"{self.reason}: {self.message}"


class FormerRoute(models.Model):
    """A route whose trigger was deleted or changed. It is kept for as long as history is."""

    namespace = models.ForeignKey(Namespace, models.CASCADE, related_name="+", db_index=False)
    key = models.CharField(max_length=32, help_text="A hash of the trigger's name and the requests that it took.")
    bucket = models.CharField(max_length=32, db_index=True)
    row = models.JSONField(help_text="As it was in the route table.")
    at = models.DateTimeField(db_index=True)
    deleted = models.BooleanField()
    manager = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["namespace", "key"], name="one_former_route")]

    def __str__(self) -> str:
        return self.key


def depending_on(services: Iterable[ServiceName], through: str = "") -> Q:
    """Return a filter for the managed namespaces that depend on any of these services.

    To filter a related model, pass the lookup prefix as `through`, such as `namespace__`.
    """
    depends = GreaterThan(F(f"{through}depends_on").bitand(as_bits(services)), 0)
    return Q(depends, **{f"{through}phase__in": MANAGED})
