"""What nsdash has told the cluster about each tenant, as far as the cluster itself cannot show that."""

from django.db import models

from controller.models.records import Namespace


class Published(models.Model):
    namespace = models.OneToOneField(Namespace, models.CASCADE, primary_key=True, related_name="+")
    status_uid = models.CharField(max_length=64, blank=True, help_text="Of the TenantStatus that nsdash created.")
    events = models.JSONField(default=list, help_text="The names of the Events sent for findings that are still open.")

    def __str__(self) -> str:
        return self.namespace_id
