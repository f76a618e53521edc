"""The page that comes before an account is disabled or deleted: the tokens that end, and what else it made."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.contrib.admin import AdminSite
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from controller.basics.digests import digest
from controller.basics.text import pluralize
from nsdash.access import audit, principal, tokens
from nsdash.access.models import LOCAL_TOKEN, Role, Token

CONFIRMED = "confirmed"


def question(
    site: AdminSite, request: HttpRequest, verb: str, users: Sequence[User], form: Mapping[str, Sequence[Any]]
) -> HttpResponse | None:
    """The confirmation page, or None if there is nothing to list or the request confirms exactly the present list.

    `verb` is "Disable" or "Delete". The page's button posts `form` to the same address.
    """
    ending = tokens.not_ended(created_by__in=users)
    made = User.objects.filter(origin__created_by__in=users).exclude(pk__in=[user.pk for user in users])
    made = made.select_related("origin__created_by").order_by("username")
    unowned = _tokens_without_creator() if any(map(_is_administrator, users)) else []
    listed = digest([sorted(each.pk for each in rows) for rows in (users, ending, made)])
    if not (ending or made or unowned) or request.POST.get(CONFIRMED) == listed:
        return None
    context = site.each_context(request) | {
        "title": f"{verb} {users[0] if len(users) == 1 else pluralize(len(users), 'account')}?",
        "verb": verb,
        "users": users,
        "tokens": [{"token": token, "sees": audit.sees(token)} for token in ending],
        "accounts": [{"user": user, "principal": principal.of_user(user)} for user in made],
        "unowned": unowned,
        "has_changed": CONFIRMED in request.POST,
        "can_return": verb == "Delete" and any(principal.is_from_provider(user) for user in users),
        "fields": [
            *((name, value) for name in form for value in form[name] if name not in (CONFIRMED, "csrfmiddlewaretoken")),
            (CONFIRMED, listed),
        ],
    }
    return TemplateResponse(request, "admin/deactivation.html", context)


def _is_administrator(user: User) -> bool:
    who = principal.of_user(user)
    return bool(who and who.has(Role.ADMINISTRATOR))


def _tokens_without_creator() -> list[Token]:
    """Tokens that belong to no account. An administrator may have made them on the command line."""
    return [token for token in tokens.not_ended(created_by=None) if token.name != LOCAL_TOKEN]
