"""API tokens."""

from datetime import datetime
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils import timezone

from controller.basics.text import pluralize, short_list
from controller.config.selector import label_value
from controller.models import Event
from nsdash.access import audit, principal, tokens
from nsdash.access.models import Role, Token, TokenState
from nsdash.admin import history
from nsdash.admin.grants import GrantAdmin, GrantForm
from nsdash.pages.templatetags.dashboard import badge


class TokenForm(GrantForm):
    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if name == self.instance.name:
            return name
        if problem := tokens.problem_with_name(name):
            raise ValidationError(problem)
        if tokens.not_ended(name=name):  # Reloading the page that shows a new token sends its form again.
            raise ValidationError(
                "A live token has this name, so no other was made. Its secret cannot be shown again: "
                "revoke it, or choose another name."
            )
        return name

    def clean_owner(self) -> str:
        try:
            return self.cleaned_data["owner"] and label_value(self.cleaned_data["owner"])
        except ValueError as error:
            raise ValidationError(f"An owner is a team's label, so nsdash {error}.") from None

    def clean(self) -> dict[str, Any]:
        if self.cleaned_data.get("owner") and not self.cleaned_data.get("limited"):
            raise ValidationError("A token with an owner sees only that team's namespaces. Tick Limited.")
        return super().clean()

    def clean_expires_at(self) -> datetime | None:
        expires_at: datetime | None = self.cleaned_data["expires_at"]
        if expires_at and expires_at <= timezone.now() and "expires_at" in self.changed_data:
            raise ValidationError("That time has passed. Times here are in UTC.")
        return expires_at


class StateFilter(admin.SimpleListFilter):
    title = parameter_name = "state"

    def lookups(self, request: HttpRequest, model_admin: object) -> Any:
        return TokenState.choices

    def queryset(self, request: HttpRequest, queryset: QuerySet[Token]) -> QuerySet[Token]:
        return queryset.filter(_in_state(queryset, self.value() or "")) if self.value() else queryset


@admin.register(Token)
class TokenAdmin(GrantAdmin):
    noun, form = "Token", TokenForm
    autocomplete_fields = ("namespaces",)
    readonly_fields = ("state", "creator")
    list_display = ("name", "state", "role", "sees", "creator", "created_at", "expires_at", "last_used_at")
    list_select_related = ("created_by",)
    list_filter = (StateFilter, "role", "limited")
    search_fields = ("name", "role", "owner", "namespaces__name", "created_by__username", "created_by_name")
    actions = ("confirm", "revoke")

    def state(self, token: Token) -> str:
        return badge(token.state)

    def sees(self, token: Token) -> str:
        return audit.sees(token)

    @admin.display(description="Created by")
    def creator(self, token: Token) -> str:
        """The creator's name, with a remark if the creator's own access limits what the token may do."""
        if token.created_by is None or token.has_ended:
            return token.creator or "unknown"
        who = principal.of_user(token.created_by)
        if who is None:
            return f"{token.creator}, who now has no role, so it does not work"
        if who.has(Role.ADMINISTRATOR):
            return token.creator
        return f"{token.creator}, whose role {who.role}{' and scope' if who.limited else ''} it cannot exceed"

    def grant_of(self, obj: Token) -> Token:
        return obj

    def history_of(self, obj: Any) -> QuerySet[Event]:
        """Once a token has ended, a new one may have its name."""
        successor = Token.objects.filter(name=obj.name, pk__gt=obj.pk).order_by("pk").first()
        return history.of_grant(self.noun, obj.name, successor.created_at if successor and obj.has_ended else None)

    def own_fields(self, obj: Token) -> list[object]:
        return [obj.name, obj.expires_at, obj.owner]

    def get_fields(self, request: HttpRequest, obj: Token | None = None) -> Any:
        return (*(("state", "creator") if obj else ()), "name", "role", "expires_at", "limited", "namespaces", "owner")

    def has_change_permission(self, request: HttpRequest, obj: Any = None, *_: object, **__: object) -> bool:
        return super().has_change_permission(request) and not (obj and obj.has_ended)

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        token = self.get_object(request, object_id) if request.method == "POST" else None
        if token and token.has_ended and self.has_change_permission(request):
            raise PermissionDenied(f"The token {token} is {token.state}, and cannot be changed. Make a new one.")
        return super().change_view(request, object_id, *args, **kwargs)

    def get_search_results(self, request: HttpRequest, queryset: QuerySet, search_term: str) -> tuple[QuerySet, bool]:
        found, repeats = super().get_search_results(request, queryset, search_term)
        return found | queryset.filter(_in_state(queryset, search_term.strip().lower())), repeats

    def save_model(self, request: HttpRequest, obj: Token, form: Any, change: bool) -> None:
        if not change:
            vars(request)["new_secret"] = obj.new_secret()
            creator: Any = request.user
            obj.created_by, obj.created_by_name = creator, creator.username
        obj.save()

    def response_add(self, request: HttpRequest, obj: Token, post_url_continue: str | None = None) -> HttpResponse:
        """Show the new secret on a page. A flash message would leave the secret in a cookie."""
        context = self.admin_site.each_context(request) | {
            "title": f"Token {obj}",
            "secret": vars(request)["new_secret"],
        }
        return TemplateResponse(request, "admin/new_token.html", context)

    @admin.action(description="Confirm selected tokens after a restore", permissions=["change"])
    def confirm(self, request: HttpRequest, chosen: QuerySet[Token]) -> None:
        confirmed = {token: tokens.confirm(token, request.user.get_username()) for token in chosen}
        if count := sum(confirmed.values()):
            self.message_user(request, f"Confirmed {pluralize(count, 'token')}.", messages.SUCCESS)
        if others := [f"{token.name} ({token.state})" for token, done in confirmed.items() if not done]:
            self.message_user(request, f"Not waiting for confirmation: {short_list(others)}.", messages.WARNING)

    @admin.action(description="Revoke selected tokens", permissions=["change"])
    def revoke(self, request: HttpRequest, chosen: QuerySet[Token]) -> None:
        revoked = {token: tokens.revoke(token, request.user.get_username()) for token in chosen}
        if count := sum(revoked.values()):
            self.message_user(request, f"Revoked {pluralize(count, 'token')}.", messages.SUCCESS)
        if others := [token.name for token, done in revoked.items() if not done]:
            self.message_user(request, f"Already revoked: {short_list(others)}.", messages.WARNING)


def _in_state(among: QuerySet[Token], state: str) -> Q:
    return Q(pk__in=[token.pk for token in among if token.state == state])
