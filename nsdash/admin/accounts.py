"""Accounts, scopes and tokens. Only administrators manage them, and each change is in the history."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.models import Group, User
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils import timezone

from controller.basics.text import counted
from controller.models import history
from nsdash.access import principal
from nsdash.access.guard import principal_of
from nsdash.access.models import Profile, Role, Token


class ForAdministrators:
    def _is_administrator(self, request: HttpRequest, *_: object, **__: object) -> bool:
        who = principal_of(request)
        return bool(who and who.has(Role.ADMINISTRATOR))

    has_module_permission = has_view_permission = has_add_permission = _is_administrator
    has_change_permission = has_delete_permission = _is_administrator


class Recorded(ForAdministrators):
    """Writes to nsdash's history where the admin would write to its own log."""

    noun: str

    def log_addition(self, request: HttpRequest, obj: Model, message: object) -> Any:
        self.note(request, "Created", obj)

    def log_change(self, request: HttpRequest, obj: Model, message: Any) -> Any:
        changed = [
            field for part in message if isinstance(part, dict) for field in part.get("changed", {}).get("fields", ())
        ]
        self.note(request, "Changed", obj, f" Changed: {', '.join(changed).lower()}." if changed else "")

    def log_deletions(self, request: HttpRequest, queryset: Any) -> Any:
        for obj in queryset:
            self.note(request, "Deleted", obj)

    def note(self, request: HttpRequest, verb: str, obj: Model, more: str = "") -> None:
        grant = obj if isinstance(obj, Token) else Profile.objects.filter(user_id=obj.pk).first()
        role = f", with the role {grant.role}{' in chosen namespaces' if grant.limited else ''}" if grant else ""
        data = {"name": str(obj), "role": grant.role if grant else None}
        happened, message = history.Happened(f"{self.noun}{verb}"), f"{self.noun} {obj}{role}.{more}"
        history.record([history.Entry(None, timezone.now(), happened, message, data, request.user.get_username())])


class GrantForm(forms.ModelForm):
    def clean(self) -> dict[str, Any]:
        data = super().clean() or {}
        data["limited"] = data.get("limited") or bool(data.get("namespaces"))  # Choosing some means limiting.
        self.instance.limited = data["limited"]
        if data["limited"] and data.get("role") == Role.ADMINISTRATOR:
            raise forms.ValidationError("An administrator cannot be limited to some namespaces.")
        return data


class ProfileInline(ForAdministrators, admin.StackedInline):
    model, form = Profile, GrantForm
    autocomplete_fields = ("namespaces",)
    can_delete = False


admin.site.unregister((User, Group))  # Roles take the place of groups and permissions.


@admin.register(User)
class AccountAdmin(Recorded, UserAdmin):
    noun = "Account"
    inlines = (ProfileInline,)
    list_display = ("username", "role", "is_active", "last_login")
    list_filter = ("is_active", "profile__role", "profile__limited")
    fieldsets = ((None, {"fields": ("username", "password", "email", "is_active")}),)
    filter_horizontal = ()

    def role(self, user: User) -> str:
        who = principal.of_user(user)
        return f"{who.role}{', limited' if who.limited else ''}" if who else ""

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        user = form.instance
        if profile := Profile.objects.filter(user=user).first():
            user.is_superuser = user.is_staff = profile.role == Role.ADMINISTRATOR
            user.save(update_fields=("is_superuser", "is_staff"))


@admin.register(Token)
class TokenAdmin(Recorded, admin.ModelAdmin):
    noun, form = "Token", GrantForm
    fields = ("name", "role", "expires_at", "limited", "namespaces")
    autocomplete_fields = ("namespaces",)
    list_display = ("name", "role", "limited", "created_at", "expires_at", "last_used_at", "revoked")
    list_filter = ("role", "revoked", "limited")
    search_fields = ("name",)
    actions = ("revoke",)

    def save_model(self, request: HttpRequest, obj: Token, form: Any, change: bool) -> None:
        if not change:
            vars(request)["new_secret"] = obj.new_secret()
        obj.save()

    def response_add(self, request: HttpRequest, obj: Token, post_url_continue: str | None = None) -> HttpResponse:
        """A page, not a flash message, which would leave the secret in a cookie."""
        context = self.admin_site.each_context(request) | {
            "title": f"Token {obj}",
            "secret": vars(request)["new_secret"],
        }
        return TemplateResponse(request, "admin/new_token.html", context)

    @admin.action(description="Revoke selected tokens", permissions=["change"])
    def revoke(self, request: HttpRequest, tokens: QuerySet[Token]) -> None:
        live = list(tokens.filter(revoked=False))
        for token in live:
            token.revoked = True
            token.save(update_fields=("revoked",))
            self.note(request, "Revoked", token)
        self.message_user(request, f"Revoked {counted(len(live), 'token')}.", messages.SUCCESS)
