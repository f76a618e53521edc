"""Namespaces, statuses and history. The controller owns them, so they are read-only here."""

from django.contrib import admin
from django.db.models import Model, QuerySet
from django.http import HttpRequest
from django.urls import reverse

from controller.basics.text import counted
from controller.lifecycle import actions
from controller.models import ComponentStatus, Event, Finding, Namespace


class ReadOnly(admin.ModelAdmin):
    """Whoever the site admits may look."""

    show_full_result_count = False

    def has_module_permission(self, request: HttpRequest) -> bool:
        return True

    def has_view_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return True

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False


@admin.register(Namespace)
class NamespaceAdmin(ReadOnly):
    list_display = ("name", "phase", "health", "served", "hold", "paused", "phase_since")
    list_filter = ("phase", "health", "served", "hold", "paused")
    search_fields = ("name", "=uid")
    ordering = ("name", "-first_seen")
    actions = ("resync", "release")

    def view_on_site(self, record: Namespace) -> str:
        return reverse("namespace", args=[record.name])

    @admin.action(description="Resync selected namespaces")
    def resync(self, request: HttpRequest, records: QuerySet[Namespace]) -> None:
        done = actions.resync(records, request.user.get_username())
        self.message_user(request, f"Resync requested for {counted(len(done), 'namespace')}.")

    @admin.action(description="Release selected removals now")
    def release(self, request: HttpRequest, records: QuerySet[Namespace]) -> None:
        done = actions.release(records, request.user.get_username())
        self.message_user(request, f"Released {counted(len(done), 'namespace')}.")


@admin.register(ComponentStatus)
class StatusAdmin(ReadOnly):
    list_display = ("namespace", "component", "state", "reason", "attempts", "due_at")
    list_filter = ("state", "component")
    search_fields = ("namespace__name", "reason")
    ordering = ("namespace__name", "component")


@admin.register(Finding)
class FindingAdmin(ReadOnly):
    list_display = ("namespace", "severity", "reason", "object", "message")
    list_filter = ("severity", "reason", "component")
    search_fields = ("namespace__name", "object")


@admin.register(Event)
class EventAdmin(ReadOnly):
    list_display = ("at", "namespace", "actor", "reason", "message")
    list_filter = ("reason", "at")
    list_select_related = ("namespace",)
    search_fields = ("namespace__name", "actor", "message")
