"""What accounts and tokens share: only administrators manage them, and each change is in the history."""

from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.admin.utils import unquote
from django.db.models import Model, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from controller.basics.digests import digest
from controller.basics.text import short_list
from controller.database.db import writing
from controller.models import Event, Namespace
from controller.models.history import EventReason
from nsdash.access import audit
from nsdash.access.authentication import principal_of
from nsdash.access.models import Grant, Role
from nsdash.admin import history


class ForAdministrators:
    def _is_administrator(self, request: HttpRequest, *_: object, **__: object) -> bool:
        who = principal_of(request)
        return bool(who and who.has(Role.ADMINISTRATOR))

    has_module_permission = has_view_permission = has_add_permission = _is_administrator
    has_change_permission = has_delete_permission = _is_administrator


class GrantForm(forms.ModelForm):
    """A new grant starts out limited, so that a form which is saved in haste gives access to no namespace."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._was_limited = bool(self.instance.pk) and self.instance.limited
        self._before = set(self.instance.namespaces.all()) if self._was_limited else set()
        if not self.instance.pk and "limited" not in (kwargs.get("initial") or {}):
            self.initial["limited"] = True
        if picker := self.fields.get("namespaces"):  # A deleted namespace cannot be added, but may be kept.
            kept = Q(pk__in=[record.pk for record in self._before])
            picker.queryset = Namespace.objects.filter(Q(gone=False) | kept)  # type: ignore[attr-defined]
            picker.help_text = "Type part of a name, and then choose it from the list."

    def clean(self) -> dict[str, Any]:
        data = super().clean() or {}
        chosen = set(data.get("namespaces", ()))
        if not data.get("limited") and self._was_limited:
            if chosen - self._before:
                raise forms.ValidationError("You added namespaces and unticked Limited. Do only one of those.")
            data["namespaces"] = []
        elif chosen:
            data["limited"] = True
        self.instance.limited = bool(data.get("limited"))
        if self.instance.limited and data.get("role") == Role.ADMINISTRATOR:
            raise forms.ValidationError("An administrator sees all namespaces. Untick Limited, and choose none.")
        return data

    def scope_change(self) -> str:
        """Sentences on how the grant's namespaces changed. Call it after the form is saved."""
        if not self.instance.limited:
            return f" It was limited to {audit.in_words(sorted(map(str, self._before)))}." if self._was_limited else ""
        if not self._was_limited:
            return " It saw all namespaces."
        now = set(self.instance.namespaces.all())
        changes = {"Added": now - self._before, "Removed": self._before - now}
        return "".join(
            f" {verb}: {short_list(sorted(map(str, records)), audit.MAX_NAMED)}."
            for verb, records in changes.items()
            if records
        )


@dataclass(frozen=True)
class Change:
    """What saving a form changed, for the history."""

    words: str
    data: dict[str, Any]


class GrantAdmin(ForAdministrators, history.WithHistory):
    """Writes to nsdash's history where the admin would write to its own log."""

    noun: str
    change_form_template = "admin/grant_change_form.html"

    def grant_of(self, obj: Any) -> Grant | None:
        raise NotImplementedError

    def own_fields(self, obj: Any) -> list[object]:
        """The values that the object's form saves, other than its role and namespaces."""
        raise NotImplementedError

    def ask_before_saving(self, request: HttpRequest, obj: Any) -> HttpResponse | None:
        """A page to show in place of saving the form."""
        return None

    def history_of(self, obj: Model) -> QuerySet[Event]:
        return history.of_grant(self.noun, str(obj))

    def changeform_view(
        self, request: HttpRequest, object_id: str | None = None, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        """Refuse to save a form that was opened before the object last changed.

        A form sends every field, so saving it would undo that change. Each form therefore carries the version that it
        shows.
        """
        # Under the lock, two requests cannot both pass a check, as a double click would.
        with writing() if request.method == "POST" else nullcontext():
            obj = self.get_object(request, unquote(object_id)) if object_id else None
            version = self._version_of(obj) if obj else ""
            if obj and request.method == "POST" and self.has_change_permission(request, obj):
                if request.POST.get("version") != version:
                    return self._refuse_outdated(request, obj)
                if question := self.ask_before_saving(request, obj):
                    return question
            return super().changeform_view(request, object_id, form_url, (extra_context or {}) | {"version": version})

    def _version_of(self, obj: Model) -> str:
        grant = self.grant_of(obj)
        granted = grant and [grant.role, grant.limited, sorted(grant.namespaces.values_list("uid", flat=True))]
        return digest([self.own_fields(obj), granted])

    def _refuse_outdated(self, request: HttpRequest, obj: Model) -> HttpResponse:
        message = f"{self.noun} {obj} has changed since you opened its form, so nothing was saved. It is now as below."
        self.message_user(request, message, messages.ERROR)
        return redirect(request.get_full_path())

    def construct_change_message(self, request: HttpRequest, form: Any, formsets: Any, add: bool = False) -> Any:
        every = [form, *(each for formset in formsets or () for each in formset.forms)]
        before = {name: each.initial.get(name) for each in every for name in each.changed_data}
        words = ""
        data: dict[str, Any] = {}
        if "is_active" in before:
            data["enabled"] = not before.pop("is_active")
            words += " It was enabled." if data["enabled"] else " It was disabled."
        if before:
            words += f" Changed: {', '.join(name.replace('_', ' ') for name in before)}."
        if old_name := before.get("username") or before.get("name"):
            data["old_name"] = old_name
            words += f" Its name was {old_name}."
        if old_role := before.get("role"):
            words += f" Its role was {old_role}."
        if before:
            words += "".join(each.scope_change() for each in every if isinstance(each, GrantForm))
        return Change(words, data)

    def log_addition(self, request: HttpRequest, obj: Model, message: object) -> Any:
        self._note(request, "Created", obj)
        self._report_scope(request, obj)

    def log_change(self, request: HttpRequest, obj: Model, message: Any) -> Any:
        if message.words:
            self._note(request, "Changed", obj, message.words, **message.data)
        self._report_scope(request, obj)

    def log_deletions(self, request: HttpRequest, queryset: Any) -> Any:
        for obj in queryset:
            self._note(request, "Deleted", obj)

    def _note(self, request: HttpRequest, verb: str, obj: Model, more: str = "", **data: Any) -> None:
        actor = request.user.get_username()
        audit.note_grant(
            EventReason(f"{self.noun}{verb}"), actor, self.noun, str(obj), self.grant_of(obj), more, **data
        )

    def _report_scope(self, request: HttpRequest, obj: Model) -> None:
        if grant := self.grant_of(obj):
            self.message_user(request, f"{self.noun} {obj} has {audit.describe(grant)}.")
