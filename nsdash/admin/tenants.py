"""Namespaces, statuses and history. The controller owns them, so they are read-only here."""

from typing import Any

from django.contrib import admin
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from controller.findings import HoldReason
from controller.lifecycle import holds
from controller.models import ComponentStatus, Event, Health, Namespace, StoredFinding
from nsdash.actions import perform
from nsdash.admin.history import WithHistory
from nsdash.pages.actions import flash
from nsdash.pages.templatetags.dashboard import badge, page_of
from nsdash.reading import components, confirmations
from nsdash.reading.scope import queries_for


class ShownFilter(admin.SimpleListFilter):
    """Filters by an annotation, such as `shown_health`, which no column stores."""

    words: tuple[str, ...]

    def lookups(self, request: HttpRequest, model_admin: object) -> list[tuple[str, str]]:
        return [(word, word) for word in self.words]

    def queryset(self, request: HttpRequest, queryset: QuerySet) -> QuerySet:
        return queryset if self.value() is None else queryset.filter(**{str(self.parameter_name): self.value()})


class HealthFilter(ShownFilter):
    title, parameter_name, words = "health", "shown_health", tuple(Health.values)


class VerdictFilter(ShownFilter):
    title, parameter_name, words = "state", "verdict", components.VERDICTS


class HoldFilter(admin.SimpleListFilter):
    title = parameter_name = "hold"

    def lookups(self, request: HttpRequest, model_admin: object) -> list[tuple[str, str]]:
        return [(reason, reason) for reason in HoldReason]

    def queryset(self, request: HttpRequest, queryset: QuerySet) -> QuerySet:
        reason = self.value()
        return queryset.filter(holds.having(reason)) if reason in tuple(HoldReason) else queryset


class ReadOnly(WithHistory):
    """Everyone whom the site admits may view these objects, and nobody may change them."""

    show_full_result_count = False

    def history_of(self, obj: Any) -> QuerySet[Event]:
        """The history of the namespace that the object is, or belongs to."""
        return Event.objects.filter(namespace=obj if isinstance(obj, Namespace) else obj.namespace)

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
    list_display = ("title", "phase", "shown_health", "served", "owner", "holds_in_words", "pause", "phase_since")
    list_filter = ("phase", HealthFilter, "served", HoldFilter, "paused")
    search_fields = ("name", "uid", "phase", "shown_health", "served", "owner", "paused_by")
    ordering = ("name", "-first_seen")
    exclude = ("health", "status_outdated")
    readonly_fields = ("shown_health",)
    actions = ("resync", "release")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Namespace]:
        return queries_for(request).with_health(super().get_queryset(request))

    def get_search_fields(self, request: HttpRequest) -> Any:
        is_the_picker = request.resolver_match and request.resolver_match.url_name == "autocomplete"
        return ("name",) if is_the_picker else self.search_fields

    def get_search_results(self, request: HttpRequest, queryset: QuerySet, search_term: str) -> tuple[QuerySet, bool]:
        found, repeats = super().get_search_results(request, queryset, search_term)
        if self.get_search_fields(request) is self.search_fields:
            for reason in HoldReason:
                if search_term.strip().lower() in reason.lower():
                    found |= queryset.filter(holds.having(reason))
        return found, repeats

    @admin.display(description="Name", ordering="name")
    def title(self, record: Namespace) -> str:
        return str(record)

    @admin.display(description="Health", ordering="shown_health")
    def shown_health(self, record: Any) -> str:
        return badge(record.shown_health)

    @admin.display(description="Hold")
    def holds_in_words(self, record: Namespace) -> str:
        return ", ".join(hold.reason for hold in holds.of(record))

    @admin.display(description="Paused", ordering="paused")
    def pause(self, record: Namespace) -> str:
        return badge("paused", f"by {record.paused_by}") if record.paused else ""

    def view_on_site(self, record: Namespace) -> str:
        return page_of(record)

    @admin.action(description="Resync selected namespaces")
    def resync(self, request: HttpRequest, records: QuerySet[Namespace]) -> None:
        flash(request, perform.resync(queries_for(request), records))

    @admin.action(description="Release selected removals…")
    def release(self, request: HttpRequest, records: QuerySet[Namespace]) -> HttpResponse:
        context = self.admin_site.each_context(request) | {
            "title": "Release",
            "confirmation": confirmations.of(queries_for(request), "release", records),
            "next": request.get_full_path(),
        }
        return TemplateResponse(request, "admin/confirm.html", context)


@admin.register(ComponentStatus)
class StatusAdmin(ReadOnly):
    list_display = ("namespace", "component", "verdict", "reason", "message", "attempts", "due_at")
    list_filter = (VerdictFilter, "component")
    search_fields = ("namespace__name", "component", "verdict", "reason", "message")
    ordering = ("namespace__name", "component")
    exclude = ("state",)
    readonly_fields = ("verdict",)

    def get_queryset(self, request: HttpRequest) -> QuerySet[ComponentStatus]:
        return components.with_verdict(queries_for(request), super().get_queryset(request))

    @admin.display(description="State", ordering="verdict")
    def verdict(self, status: Any) -> str:
        return badge(status.verdict)


@admin.register(StoredFinding)
class FindingAdmin(ReadOnly):
    list_display = ("namespace", "severity", "reason", "object", "message")
    list_filter = ("severity", "reason", "component")
    search_fields = ("namespace__name", "severity", "reason", "object", "message")


@admin.register(Event)
class EventAdmin(ReadOnly):
    list_display = ("at", "namespace", "actor", "reason", "message")
    list_filter = ("reason", "at")
    list_select_related = ("namespace",)
    search_fields = ("namespace__name", "namespace__uid", "actor", "reason", "message")
