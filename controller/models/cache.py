"""The leader's cache of the cluster. These tables are rebuilt from the cluster if they are lost."""

from dataclasses import fields
from enum import StrEnum

from django.db import models
from django.db.models import Q

from controller.fission.routes.rows import RouteRow

ROUTE_FIELDS = [each.name for each in fields(RouteRow)]


class ClusterObject(models.Model):
    """A small projection of one watched object."""

    namespace = models.CharField(max_length=63, blank=True)
    kind = models.TextField()
    name = models.TextField()
    data = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["namespace", "kind", "name"], name="one_object")]

    def __str__(self) -> str:
        return f"{self.kind}/{self.name}"


class Notice(models.Model):
    """Something worth knowing about a namespace that is not managed."""

    namespace = models.CharField(max_length=63, db_index=True)
    reason = models.CharField(max_length=100)
    message = models.TextField()
    fix = models.TextField()
    command = models.TextField(blank=True, default="", db_default="", help_text="The part of the fix that can be run.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["reason", "namespace"], name="one_notice")]

    def __str__(self) -> str:
        return f"{self.reason}: {self.namespace}"


class Route(models.Model):
    """One HTTPTrigger, and its place in the route table if it has one."""

    namespace = models.CharField(max_length=63)
    trigger = models.CharField(max_length=253)
    host = models.TextField(blank=True)
    path = models.TextField(blank=True)
    prefix = models.BooleanField()
    methods = models.JSONField()
    functions = models.JSONField()
    created = models.BigIntegerField()
    rank = models.BigIntegerField(help_text="Precedence, before age and name.")
    bucket = models.CharField(max_length=32, help_text="Where lookups by path find it.")
    live = models.BooleanField(help_text="It is in the table that requests are matched against.")
    checked = models.BooleanField(default=True, db_default=True, help_text="It is within its tenant's limits.")
    problem = models.CharField(max_length=32, blank=True)
    detail = models.TextField(blank=True)
    winner_namespace = models.CharField(max_length=63, blank=True)
    winner_trigger = models.CharField(max_length=253, blank=True)
    partial = models.BooleanField(help_text="The winner takes only some of its requests.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["namespace", "trigger"], name="one_route")]
        indexes = [
            models.Index(fields=["bucket", "live"], name="route_by_path"),
            models.Index(fields=["problem"], name="route_problem", condition=~Q(problem="")),
            models.Index(
                fields=["rank", "created", "namespace", "trigger"], name="route_order", condition=Q(live=True)
            ),
        ]

    def __str__(self) -> str:
        return f"{self.namespace}/{self.trigger}"

    @classmethod
    def from_row(cls, row: RouteRow) -> "Route":
        return cls(**{name: getattr(row, name) for name in ROUTE_FIELDS})

    def as_row(self) -> RouteRow:
        return RouteRow(*(getattr(self, name) for name in ROUTE_FIELDS))


class ArchiveState(StrEnum):
    REFERENCED = "referenced"
    MISSING = "missing"
    NEW = "new"  # Unreferenced, and in its first hour.
    ORPHAN = "orphan"
    UNCHECKED = "unchecked"


class Archive(models.Model):
    """An archive that storagesvc holds or that a Package refers to."""

    id = models.TextField(primary_key=True)
    first_seen = models.DateTimeField()
    state = models.CharField(max_length=12, db_index=True)
    packages = models.JSONField(default=list, help_text="Each as namespace/name.")

    def __str__(self) -> str:
        return self.id
