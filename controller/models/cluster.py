"""State that all processes share and that belongs to no one namespace."""

from datetime import datetime, timedelta

from django.db import models

from controller.basics.errors import StartupError
from controller.kube.kinds import Availability
from controller.models.records import Pausable

RECONCILER_SILENCE = timedelta(seconds=15)
WATCHER_SILENCE = timedelta(seconds=40)
LOST_CONTACT = "The watcher has lost contact with the cluster."
TRAFFIC_NOT_READ = "nsdash has yet to read Fission's metrics."


class Cluster(Pausable):
    """The one cluster that this database belongs to. The leader keeps it current."""

    uid = models.CharField(max_length=64, blank=True, help_text="Of the namespace kube-system.")
    server = models.TextField(blank=True)
    context = models.TextField(blank=True, default="", db_default="", help_text="Of the leader's kubeconfig.")
    install = models.JSONField(default=dict)
    whole_install = models.JSONField(null=True, help_text="Fission when last seen with no part missing.")
    kinds = models.JSONField(null=True, help_text="Whether each kind is watched, absent or unreadable.")
    control_plane = models.JSONField(null=True, help_text="The health of each of Fission's own services.")
    observe = models.BooleanField(default=False)
    synced = models.BooleanField(default=False, help_text="The leader has listed the cluster.")
    problem = models.TextField(blank=True)
    watcher_contact_at = models.DateTimeField(null=True)
    reconciler_ran_at = models.DateTimeField(null=True)
    archives_checked_at = models.DateTimeField(null=True)
    archives_problem = models.TextField(blank=True)
    traffic_problem = models.TextField(blank=True, default=TRAFFIC_NOT_READ, help_text="Why traffic is unchecked.")
    profile_counts_outdated = models.BooleanField(default=False, help_text="A round has applied profiles since.")
    briefed = models.JSONField(default=list, help_text="The audiences that have had their summary of old problems.")

    # What is compared with the Lease in the cluster. controller/leader/cluster_lease.py has the rules.
    database_id = models.CharField(max_length=32, blank=True, default="", db_default="")
    revision = models.BigIntegerField(default=0, db_default=0, help_text="Goes up with each renewal of the Lease.")
    lease_expires_at = models.DateTimeField(null=True, help_text="Empty while nsdash goes on without the Lease.")
    superseded = models.BooleanField(default=False, db_default=False, help_text="Another database wrote last.")
    other_writer = models.TextField(blank=True, default="", db_default="", help_text="Who holds the Lease instead.")
    restored_at = models.DateTimeField(null=True, help_text="When this database was last found to be a restored copy.")

    def __str__(self) -> str:
        return self.server

    @classmethod
    def load(cls) -> "Cluster":
        cluster = next(iter(cls.objects.all()), None)
        if cluster is None:
            cluster, _ = cls.objects.get_or_create(pk=1)
        return cluster

    @property
    def availability(self) -> dict[str, Availability]:
        """Whether each kind is watched, absent or unreadable, by the kind's name."""
        return {name: Availability(state) for name, state in (self.kinds or {}).items()}

    def check_identity(self, uid: str) -> None:
        """Refuse a cluster whose kube-system has another UID than the one that this database belongs to."""
        if self.uid and self.uid != uid:
            raise StartupError(
                f"This database belongs to another cluster (kube-system has UID {uid}, not {self.uid} as at "
                f"{self.server}). Check the kubeconfig, or use a new NSDASH_DATA_DIR or database."
            )

    def may_write(self, now: datetime) -> bool:
        return not (self.observe or self.paused or self.lease_has_lapsed(now))

    def lease_has_lapsed(self, now: datetime) -> bool:
        """Return whether the Lease has expired. Another nsdash may then hold it, so writes wait for a renewal."""
        return self.lease_expires_at is not None and self.lease_expires_at < now

    def has_lost_contact(self, now: datetime) -> bool:
        return self.watcher_contact_at is None or now - self.watcher_contact_at > WATCHER_SILENCE

    def staleness(self, now: datetime) -> str:
        """Return why the database's copy of the cluster may be stale, or "" if the copy is current."""
        if self.reconciler_ran_at is None:
            return "No worker has run yet."
        if now - self.reconciler_ran_at > RECONCILER_SILENCE:
            return "No worker is running the reconciler."
        if self.problem:
            return self.problem
        if not self.synced:
            return "The watcher is reading the cluster."
        if self.has_lost_contact(now):
            return LOST_CONTACT
        return ""


class WrittenKind(models.Model):
    """A kind that a component was seen to write. The leader watches nsdash's own objects of it."""

    component = models.CharField(max_length=100)
    api_version = models.TextField()
    kind = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["component", "api_version", "kind"], name="one_written_kind")]

    def __str__(self) -> str:
        return f"{self.component}: {self.kind}"


class Lease(models.Model):
    """Names the one worker that runs the watcher and the reconciler."""

    holder = models.TextField(blank=True)
    term = models.BigIntegerField(default=0)
    expires_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.holder


class Counter(models.Model):
    """A metric that every process adds to, so that any web process can report the total."""

    name = models.CharField(max_length=100)
    labels = models.CharField(max_length=200, blank=True)
    value = models.FloatField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["name", "labels"], name="one_counter")]

    def __str__(self) -> str:
        return f"{self.name}{{{self.labels}}}"
