"""What Fission's metrics and its executor's log have said. A function with no request has no row."""

import msgspec
from django.db import models

from controller.fission.traffic.series import Series
from controller.fission.traffic.window import Symptom, Window
from controller.models.records import Namespace


class FunctionTraffic(models.Model):
    namespace = models.ForeignKey(Namespace, models.CASCADE, related_name="function_traffic", db_index=False)
    name = models.CharField(max_length=253)
    last_request_at = models.DateTimeField(null=True)
    last_success_at = models.DateTimeField(null=True)
    series = models.TextField(default="{}", help_text="A Series, as JSON.")
    window = models.TextField(default="{}", help_text="A Window, as JSON.")
    symptom = models.TextField(blank=True, help_text="A Symptom, as JSON, if something is wrong.")
    unsettled = models.BooleanField(default=False, help_text="Time alone may change the symptom.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["namespace", "name"], name="one_function_traffic")]
        indexes = [models.Index(fields=["unsettled"], name="unsettled_traffic", condition=models.Q(unsettled=True))]

    def __str__(self) -> str:
        return self.name

    def get_series(self) -> Series:
        return msgspec.json.decode(self.series, type=Series)

    def get_window(self) -> Window:
        return msgspec.json.decode(self.window, type=Window)

    def get_symptom(self) -> Symptom | None:
        return msgspec.json.decode(self.symptom, type=Symptom) if self.symptom else None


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
