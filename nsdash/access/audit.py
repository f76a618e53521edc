"""Records changes of access in the history. These events have no namespace, so limited callers never see them."""

from typing import Any

from django.utils import timezone

from controller.basics.text import short_list
from controller.models import history
from nsdash.access.models import Grant, Token

COMMAND_LINE = "command line"
MAX_NAMED = 50  # The most namespaces that a message names. The event's data lists them all.


def note(happened: history.EventReason, actor: str, message: str, /, **data: Any) -> None:
    history.record([history.NewEvent(None, timezone.now(), happened, message, data, actor)])


def note_grant(
    happened: history.EventReason, actor: str, noun: str, name: str, grant: Grant | None, more: str = "", **data: Any
) -> None:
    """Record an event about an account or a token, with its role and namespaces. `more` is added to the message."""
    message = f"{noun} {name}, with {describe(grant)}.{more}" if grant else f"{noun} {name}.{more}"
    note(happened, actor, message, name=name, role=grant and grant.role, namespaces=grant and scope_of(grant), **data)


def scope_of(grant: Grant) -> list[str] | None:
    """The names of the namespaces that a grant is limited to, or None if it is not limited."""
    return sorted(map(str, grant.namespaces.all())) if grant.limited else None


def describe(grant: Grant) -> str:
    return f"the role {grant.role} in {sees(grant)}"


def sees(grant: Grant) -> str:
    scope = scope_of(grant)
    if isinstance(grant, Token) and grant.owner:
        return f"the namespaces of {grant.owner}" + (f", and {in_words(scope)}" if scope else "")
    return in_words(scope)


def in_words(scope: list[str] | None) -> str:
    return "all namespaces" if scope is None else short_list(scope, MAX_NAMED) or "no namespace"
