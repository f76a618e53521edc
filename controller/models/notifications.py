"""What was announced, what each receiver has yet to take, and silences. controller/notifications/ has the rules."""

from django.db import models

from controller.models.records import Namespace

EVERYONE = ""  # The audience of the receivers that have no tag. Any other audience is an owner, in lower case.


class Announced(models.Model):
    """A problem that one audience has been told of. The row stays until the audience has been told of its end too."""

    audience = models.CharField(max_length=63, blank=True, default=EVERYONE)
    cause = models.TextField()
    namespace = models.ForeignKey(Namespace, models.CASCADE, null=True, related_name="+")
    object = models.TextField(blank=True, default="", help_text="That of the finding.")
    incident = models.CharField(max_length=32, blank=True, default="", help_text="Shared by one message's problems.")
    since = models.DateTimeField()
    ended_at = models.DateTimeField(null=True, help_text="It is gone, but not yet for long enough.")
    silenced = models.BooleanField(default=False, help_text="If it outlasts its silence, it is announced again.")

    def __str__(self) -> str:
        return self.cause


class TakenRoute(models.Model):
    """A trigger that gets requests which went to another tenant until `at`. The row stays until that is announced."""

    namespace = models.CharField(max_length=63)
    trigger = models.CharField(max_length=253)
    from_namespace = models.CharField(max_length=63)
    at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["namespace", "trigger"], name="one_taken_route")]

    def __str__(self) -> str:
        return f"{self.namespace}/{self.trigger}"


class Notification(models.Model):
    """One message for one audience. Only one transaction writes at a time, so ids are committed in order."""

    at = models.DateTimeField(db_index=True)
    audience = models.CharField(max_length=63, blank=True, default=EVERYONE)
    tone = models.CharField(max_length=8)
    title = models.TextField()
    body = models.TextField()
    incidents = models.JSONField(default=list, help_text="The one that it opens or, if it is a recovery, closes.")

    def __str__(self) -> str:
        return self.title


class Receiver(models.Model):
    """One of Apprise's URLs in the settings. The URL itself is a secret, and is not stored."""

    key = models.CharField(primary_key=True, max_length=64, help_text="A keyed hash of its URL and its tags.")
    name = models.TextField(help_text="Its place in the settings, and its scheme.")
    owners = models.JSONField(default=list, help_text="Its tags. With none, it hears of every tenant.")
    delivered_at = models.DateTimeField(null=True)
    attempts = models.IntegerField(default=0, help_text="Failures in a row.")
    failing_since = models.DateTimeField(null=True)
    problem = models.TextField(blank=True, default="")
    retry_at = models.DateTimeField(null=True)
    tries_another = models.BooleanField(default=False, help_text="Its next try is not with its oldest message.")
    claim = models.CharField(max_length=32, blank=True, default="")
    claim_until = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.name

    @property
    def audiences(self) -> list[str]:
        return list(self.owners) or [EVERYONE]


class Delivery(models.Model):
    """A message that a receiver has yet to take."""

    receiver = models.ForeignKey(Receiver, models.CASCADE, related_name="backlog")
    notification = models.ForeignKey(Notification, models.CASCADE, related_name="+")
    failures = models.IntegerField(default=0, help_text="How often it was refused, or got no answer.")
    is_last_try = models.BooleanField(default=False, help_text="The receiver has taken a later message since.")
    not_before = models.DateTimeField(null=True, help_text="Set while later messages may pass it.")

    def __str__(self) -> str:
        return f"{self.notification} to {self.receiver}"


class Silence(models.Model):
    """A time without messages and alerts. It changes no health."""

    namespace = models.ForeignKey(Namespace, models.CASCADE, null=True, related_name="+", help_text="Null for all.")
    finding = models.CharField(max_length=100, blank=True, help_text="The one reason that it covers. Empty for all.")
    by = models.TextField()
    reason = models.TextField()
    until = models.DateTimeField()

    def __str__(self) -> str:
        return f"{self.finding or 'Everything'} in {self.namespace or 'all namespaces'}"
