"""Rows that exist so that lists and reports over the whole fleet need not read every tenant's JSON or history."""

from django.db import models

from controller.models.records import Namespace


class FunctionStatus(models.Model):
    """One function as its executor's component last judged it. It is a copy of a row of that component's details."""

    namespace = models.ForeignKey(Namespace, models.CASCADE, related_name="functions", db_index=False)
    executor = models.CharField(max_length=16)
    name = models.CharField(max_length=253)
    state = models.CharField(max_length=16)
    environment = models.TextField(blank=True, help_text="As NAMESPACE/NAME, if it is another namespace's.")
    image = models.TextField(blank=True, help_text="Empty if its Environment is another namespace's.")
    created_at = models.DateTimeField()

    class Meta:
        verbose_name_plural = "function statuses"
        # For a moment, a function whose executor has changed has a row from each of the two components.
        constraints = [models.UniqueConstraint(fields=["namespace", "name", "executor"], name="one_function_status")]
        indexes = [models.Index(fields=["state"], name="function_by_state")]

    def __str__(self) -> str:
        return f"{self.name}: {self.state}"


class ErrorPeriod(models.Model):
    """A time that has ended, in which a tenant had an error of its own. It is kept for as long as history is."""

    namespace = models.ForeignKey(Namespace, models.CASCADE, related_name="+")
    began_at = models.DateTimeField()
    ended_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return f"{self.began_at} to {self.ended_at}"
