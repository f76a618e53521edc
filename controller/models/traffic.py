"""What Fission's metrics and its executor's log have said. A function with no request has no row."""

from datetime import UTC, datetime

import msgspec
from django.db import models

from controller.fission.traffic.counts import Counts
from controller.fission.traffic.series import DAY, Coverage, Series
from controller.fission.traffic.window import Symptom, Window
from controller.models.records import Namespace


class RecentRequests(models.Model):
    """The series for charts, and the last day's totals as columns, so that lists can be sorted by them."""

    series = models.TextField(default="{}", help_text="A Series, as JSON.")
    last_request_at = models.DateTimeField(null=True)
    requests = models.BigIntegerField(default=0, help_text="In the last 24 hours.")
    failed = models.BigIntegerField(default=0, help_text="In the last 24 hours.")
    recount_at = models.DateTimeField(null=True, db_index=True, help_text="When its oldest hour leaves those totals.")

    class Meta:
        abstract = True

    def get_series(self) -> Series:
        return msgspec.json.decode(self.series, type=Series)

    def add(self, counts: Counts, now: datetime) -> None:
        series = self.get_series()
        series.add(now.timestamp(), counts)
        self.series = msgspec.json.encode(series).decode()
        if counts.requests:
            self.last_request_at = now
        self.recount(now, series)

    def recount(self, now: datetime, series: Series) -> None:
        hours = series.hours_until(now.timestamp())
        self.requests = sum(each.requests for each in hours.values())
        self.failed = sum(each.failed for each in hours.values())
        self.recount_at = datetime.fromtimestamp(min(hours) + DAY, UTC) if hours else None


class FunctionTraffic(RecentRequests):
    namespace = models.ForeignKey(Namespace, models.CASCADE, related_name="function_traffic", db_index=False)
    name = models.CharField(max_length=253)
    last_success_at = models.DateTimeField(null=True)
    window = models.TextField(default="{}", help_text="A Window, as JSON.")
    symptom = models.TextField(blank=True, help_text="A Symptom, as JSON, if something is wrong.")
    unsettled = models.BooleanField(default=False, help_text="Time alone may change the symptom.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["namespace", "name"], name="one_function_traffic")]
        indexes = [models.Index(fields=["unsettled"], name="unsettled_traffic", condition=models.Q(unsettled=True))]

    def __str__(self) -> str:
        return self.name

    def get_window(self) -> Window:
        return msgspec.json.decode(self.window, type=Window)

    def get_symptom(self) -> Symptom | None:
        return msgspec.json.decode(self.symptom, type=Symptom) if self.symptom else None


class TenantSeries(RecentRequests):
    """The requests to all of one tenant's functions."""

    namespace = models.OneToOneField(Namespace, models.CASCADE, primary_key=True, related_name="recent")

    def __str__(self) -> str:
        return self.namespace_id


class FleetSeries(RecentRequests):
    """The requests to all tenants, and when the metrics were read. There is one row, from the first reading on."""

    id = models.IntegerField(primary_key=True, default=1)
    since = models.DateTimeField(help_text="The first reading.")
    coverage = models.TextField(default="{}", help_text="A Coverage, as JSON.")

    def __str__(self) -> str:
        return "all tenants"

    def get_coverage(self) -> Coverage:
        return msgspec.json.decode(self.coverage, type=Coverage)


class TenantTraffic(models.Model):
    """A tenant's totals for one day, in UTC. They are kept for as long as the history is."""

    namespace = models.ForeignKey(Namespace, models.CASCADE, related_name="traffic", db_index=False)
    day = models.DateField()
    requests = models.BigIntegerField(default=0)
    failed = models.BigIntegerField(default=0)
    refused = models.BigIntegerField(default=0)
    cold_starts = models.BigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["namespace", "day"], name="one_day_of_traffic")]

    def __str__(self) -> str:
        return str(self.day)


class ExecutorError(models.Model):
    """The last error that Fission's executor logged about an object whose workload is unavailable."""

    namespace = models.ForeignKey(Namespace, models.CASCADE, related_name="+", db_index=False)
    object = models.CharField(max_length=300, help_text="Such as Environment/python.")
    error = models.TextField()
    logged_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["namespace", "object"], name="one_executor_error")]

    def __str__(self) -> str:
        return self.object
