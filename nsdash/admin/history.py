"""The History button. It shows nsdash's own history, since nothing is written to the admin's log."""

from datetime import datetime
from typing import Any

from django.contrib import admin
from django.contrib.admin.utils import unquote
from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from controller.models import Event
from controller.models.history import EventReason
from nsdash.pages.rendering import paginate

_ALSO_OF_ACCOUNTS = (EventReason.PASSWORD_CHANGED, EventReason.ACCESS_RECOVERED)


class WithHistory(admin.ModelAdmin):
    def history_of(self, obj: Any) -> QuerySet[Event]:
        raise NotImplementedError

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        obj = self.get_object(request, unquote(object_id))
        if obj is None:
            raise Http404
        context = self.admin_site.each_context(request) | {
            "title": f"History: {obj}",
            "opts": self.opts,
            "object": obj,
            "module_name": str(self.opts.verbose_name_plural).capitalize(),
            "paged": paginate(request, self.history_of(obj).order_by("-pk")),
        }
        return TemplateResponse(request, "admin/history.html", context)


def of_grant(noun: str, name: str, before: datetime | None = None) -> QuerySet[Event]:
    """The history of an Account or a Token, back through its earlier names to its creation.

    Events know it only by name, and a name may have belonged to another. `before` is when another took it.
    """
    reasons = [each for each in EventReason if each.startswith(noun)]
    if noun == "Account":
        reasons += _ALSO_OF_ACCOUNTS
    events = Event.objects.filter(namespace=None, reason__in=reasons)
    if before:
        events = events.filter(at__lt=before)
    takes_a_name = Q(reason=f"{noun}Created") | Q(data__has_key="old_name")
    own, named = Q(), Q(data__name=name)
    while start := events.filter(named, takes_a_name).order_by("-pk").first():
        own |= named & Q(pk__gte=start.pk)
        old_name = (start.data or {}).get("old_name")
        if not old_name:
            return events.filter(own)
        named = Q(data__name=old_name, pk__lt=start.pk)
    return events.filter(own | named)
