"""Accounts, local or from single sign-on, and their roles."""

from collections.abc import Callable
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin import actions, helpers
from django.contrib.admin.utils import unquote
from django.contrib.auth import forms as auth_forms
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.models import Group, User
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import Model, QuerySet
from django.forms import CheckboxInput
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from controller.basics.text import pluralize, short_list
from controller.database.db import writing
from controller.models.history import EventReason
from nsdash.access import accounts, audit, principal, tokens
from nsdash.access.models import AccountOrigin, Profile, Role
from nsdash.admin import deactivation
from nsdash.admin.grants import ForAdministrators, GrantAdmin, GrantForm

FROM_PROVIDER = ("username", "full_name", "email", "subject", "provider_groups", "role", "sees")
NO_ROLE = "none"
LAST_ADMINISTRATOR = (
    "That would leave no administrator who can sign in with a password, so nothing was changed. Make another first."
)


class ProfileForm(GrantForm):
    def has_changed(self) -> bool:
        """Django would not save a new profile that was left at its defaults."""
        return not self.instance.pk or super().has_changed()


class ProfileInline(ForAdministrators, admin.StackedInline):
    model, form = Profile, ProfileForm
    autocomplete_fields = ("namespaces",)
    can_delete = False


class NewAccountForm(auth_forms.AdminUserCreationForm):
    def clean_username(self) -> str:
        accounts.check_name(self.cleaned_data["username"])
        return super().clean_username()


class AccountForm(auth_forms.UserChangeForm):
    def clean_username(self) -> str:
        name: str = self.cleaned_data["username"]
        if name != self.instance.username:
            accounts.check_name(name)
        return name


class PasswordForm(auth_forms.AdminPasswordChangeForm):
    def clean(self) -> Any:
        data = super().clean() or {}
        if not data.get("set_usable_password") and list(accounts.local_administrators()[:2]) == [self.user]:
            raise ValidationError({"usable_password": LAST_ADMINISTRATOR})
        return data

    def save(self, commit: bool = True) -> Any:
        """Save only the password. The account was read before the slow hashing, and may have been disabled since."""
        user = super().save(commit=False)
        if commit:
            user.save(update_fields=("password",))
        return user


class RoleFilter(admin.SimpleListFilter):
    """Filters by an account's effective role, which may come from its groups or from being a superuser."""

    title = parameter_name = "role"

    def lookups(self, request: HttpRequest, model_admin: object) -> list[tuple[str, str]]:
        return [(role, role.capitalize()) for role in (*Role.values, NO_ROLE)]

    def queryset(self, request: HttpRequest, queryset: QuerySet[User]) -> QuerySet[User]:
        if not self.value():
            return queryset
        return queryset.filter(pk__in=[user.pk for user in queryset if _role_of(user) == self.value()])


admin.site.unregister((User, Group))  # Roles take the place of groups and permissions.


@admin.register(User)
class AccountAdmin(GrantAdmin, UserAdmin):
    noun = "Account"
    form, add_form, change_password_form = AccountForm, NewAccountForm, PasswordForm
    list_display = ("username", "email", "role", "sees", "is_active", "last_login", "created_by")
    list_select_related = ("origin__created_by",)
    list_filter = ("is_active", RoleFilter)
    search_fields = ("username", "email", "first_name", "identity__subject")
    filter_horizontal = ()
    actions = ("delete_selected",)

    def role(self, user: User) -> str:
        return _role_of(user)

    def sees(self, user: User) -> str:
        who = principal.of_user(user)
        return audit.in_words(None if who and not who.limited else sorted(who.names if who else ()))

    def created_by(self, user: User) -> str:
        if principal.is_from_provider(user):
            return "single sign-on"
        return user.origin.creator if hasattr(user, "origin") else "unknown"

    @admin.display(description="Groups at its last sign-in")
    def provider_groups(self, user: User) -> str:
        return ", ".join(user.identity.groups) if hasattr(user, "identity") else ""

    @admin.display(description="Name")
    def full_name(self, user: User) -> str:
        return user.get_full_name()

    @admin.display(description="ID at the provider")
    def subject(self, user: User) -> str:
        return user.identity.subject if hasattr(user, "identity") else ""

    def grant_of(self, obj: User) -> Profile | None:
        return None if principal.is_from_provider(obj) else Profile.objects.filter(user=obj).first()

    def own_fields(self, obj: User) -> list[object]:
        return [obj.username, obj.email, obj.is_active, obj.is_superuser]

    def get_search_results(self, request: HttpRequest, queryset: QuerySet, search_term: str) -> tuple[QuerySet, bool]:
        found, _ = super().get_search_results(request, queryset, search_term)
        if term := search_term.strip().lower():
            shown = [user.pk for user in queryset if term in f"{self.role(user)} {self.sees(user)}"]
            found |= queryset.filter(pk__in=shown)
        return found, False

    # The provider decides the role of its accounts. Here they can only be disabled or deleted.

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        if obj is None:
            return self.add_fieldsets
        if principal.is_from_provider(obj):
            return ((None, {"fields": (*FROM_PROVIDER, "is_active")}),)
        return ((None, {"fields": ("username", "password", "email", "is_active", "created_by")}),)

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return ("created_by", *(FROM_PROVIDER if obj and principal.is_from_provider(obj) else ()))

    def get_inlines(self, request: HttpRequest, obj: Any = None) -> Any:
        return () if obj and principal.is_from_provider(obj) else (ProfileInline,)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None, *_: object, **__: object) -> bool:
        """A disabled SSO account cannot be deleted, because its next sign-in would create it again, enabled."""
        is_banned = obj is not None and principal.is_from_provider(obj) and not obj.is_active
        return super().has_delete_permission(request) and not is_banned

    def get_formset_kwargs(self, request: HttpRequest, obj: Any, inline: Any, prefix: str) -> dict[str, Any]:
        arguments = super().get_formset_kwargs(request, obj, inline, prefix)
        if obj and obj.is_superuser:  # `createsuperuser` makes no profile.
            arguments["initial"] = [{"role": Role.ADMINISTRATOR, "limited": False}]
        return arguments

    def user_change_password(self, request: HttpRequest, id: str, form_url: str = "") -> HttpResponse:
        user = self.get_object(request, id)
        if user and principal.is_from_provider(user):
            raise PermissionDenied("This account signs in through single sign-on, and cannot have a password.")
        return super().user_change_password(request, id, form_url)

    def log_change(self, request: HttpRequest, obj: Model, message: Any) -> Any:
        if request.resolver_match and request.resolver_match.url_name == "auth_user_password_change":
            audit.note(EventReason.PASSWORD_CHANGED, request.user.get_username(), f"Account {obj}.", name=str(obj))
        else:
            super().log_change(request, obj, message)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        if change and "is_active" in form.changed_data:
            self._revoke_tokens(request, obj, "disabled")
        super().save_model(request, obj, form, change)
        if not change:
            creator: Any = request.user
            AccountOrigin.objects.create(user=obj, created_by=creator, created_by_name=creator.username)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        user = form.instance
        if profile := self.grant_of(user):
            user.is_superuser = user.is_staff = profile.role == Role.ADMINISTRATOR
            user.save(update_fields=("is_superuser", "is_staff"))
            if profile.role != Role.ADMINISTRATOR and (theirs := tokens.not_ended(created_by=user)):
                names = short_list((token.name for token in theirs), audit.MAX_NAMED)
                message = f"The tokens that {user} made can do no more than {user} now can: {names}."
                self.message_user(request, message, messages.WARNING)

    # Disabling or deleting an account revokes its tokens, so each way of doing that asks first.

    def ask_before_saving(self, request: HttpRequest, obj: User) -> HttpResponse | None:
        stays_active = CheckboxInput().value_from_datadict(request.POST, request.FILES, "is_active")
        if stays_active or not obj.is_active:
            return None
        return deactivation.question(self.admin_site, request, "Disable", [obj], dict(request.POST.lists()))

    def _delete_one(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        user = self.get_object(request, unquote(object_id))
        question = self._ask_before_deleting(request, [user], {}) if user else None
        return question or super().delete_view(request, object_id, extra_context)

    @admin.action(description="Delete selected accounts", permissions=["delete"])
    def delete_selected(self, request: HttpRequest, chosen: QuerySet[User]) -> HttpResponse | None:
        users = list(chosen)
        form: dict[str, list[Any]] = {
            "action": ["delete_selected"],
            helpers.ACTION_CHECKBOX_NAME: [user.pk for user in users],
        }
        return self._ask_before_deleting(request, users, form) or actions.delete_selected(self, request, chosen)

    def _ask_before_deleting(
        self, request: HttpRequest, users: list[User], form: dict[str, list[Any]]
    ) -> HttpResponse | None:
        if not all(self.has_delete_permission(request, user) for user in users):
            return None  # Django refuses it.
        return deactivation.question(self.admin_site, request, "Delete", users, form | {"post": ["yes"]})

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        self._revoke_tokens(request, obj, "deleted")
        super().delete_model(request, obj)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet) -> None:
        for user in queryset:
            self._revoke_tokens(request, user, "deleted")
        super().delete_queryset(request, queryset)

    def _revoke_tokens(self, request: HttpRequest, user: User, happened: str) -> None:
        if revoked := tokens.revoke_created_by(user, happened, request.user.get_username()):
            names = short_list((token.name for token in revoked), audit.MAX_NAMED)
            self.message_user(request, f"Revoked {pluralize(len(revoked), 'token')} that {user} made: {names}.")

    # Each of these three views can demote, disable or delete an account.

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return _undo_if_no_administrator_is_left(super().changeform_view, request, *args, **kwargs)

    def delete_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return _undo_if_no_administrator_is_left(self._delete_one, request, *args, **kwargs)

    def changelist_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return _undo_if_no_administrator_is_left(super().changelist_view, request, *args, **kwargs)


def _role_of(user: User) -> str:
    who = principal.of_user(user)
    return who.role if who else NO_ROLE


def _undo_if_no_administrator_is_left(
    view: Callable[..., HttpResponse], request: HttpRequest, *args: Any, **kwargs: Any
) -> HttpResponse:
    """Run the view, and roll it back if no local administrator remains.

    The write lock keeps two administrators from demoting each other at the same moment.
    """
    if request.method != "POST":
        return view(request, *args, **kwargs)
    with writing():
        had_one = accounts.local_administrators().exists()
        response = view(request, *args, **kwargs)
        if not had_one or accounts.local_administrators().exists():
            return response
        transaction.set_rollback(True)
    list(messages.get_messages(request))  # Reading them drops the report of success.
    messages.error(request, LAST_ADMINISTRATOR)
    return redirect(request.get_full_path())
