"""What has been announced, and how far each receiver has got. controller/notifications/ has the rules."""

from django.db import models

from controller.models.records import Namespace


class Announced(models.Model):
    """A problem that has been announced. The row stays until the end of the problem has been announced too."""

    cause = models.TextField()
    namespace = models.ForeignKey(Namespace, models.CASCADE, null=True, related_name="+")
    since = models.DateTimeField()
    ended_at = models.DateTimeField(null=True, help_text="It is gone, but not yet for long enough.")

    def __str__(self) -> str:
        return self.cause


class Notification(models.Model):
    """One message for the receivers. Only one transaction writes at a time, so ids are committed in order."""

    at = models.DateTimeField(db_index=True)
    tone = models.CharField(max_length=8)
    title = models.TextField()
    body = models.TextField()

    def __str__(self) -> str:
        return self.title


class Receiver(models.Model):
    """One of NSDASH_NOTIFY_URLS. The URL itself is a secret, and is not stored."""

    key = models.CharField(primary_key=True, max_length=64, help_text="A keyed hash of its URL.")
    name = models.TextField(help_text="Its place in the setting, and its scheme.")
    delivered_up_to = models.BigIntegerField(help_text="The id of the last notification that it took.")
    delivered_at = models.DateTimeField(null=True)
    attempts = models.IntegerField(default=0, help_text="Failures in a row.")
    failing_since = models.DateTimeField(null=True)
    problem = models.TextField(blank=True, default="")
    retry_at = models.DateTimeField(null=True)
    claim = models.CharField(max_length=32, blank=True, default="")
    claim_until = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.name

    @property
    def backlog(self) -> models.QuerySet[Notification]:
        return Notification.objects.filter(pk__gt=self.delivered_up_to).order_by("pk")
