"""Puts changes of access into the history. Those lines have no namespace, so limited callers never see them."""

from typing import Any

from django.utils import timezone

from controller.basics.text import some
from controller.models import history
from nsdash.access.models import Grant

COMMAND_LINE = "command line"
MAX_NAMED = 50  # In a message. Its data has them all.


def note(happened: history.Happened, actor: str, message: str, /, **data: Any) -> None:
    history.record([history.Entry(None, timezone.now(), happened, message, data, actor)])


def note_grant(
    happened: history.Happened, actor: str, noun: str, name: str, grant: Grant | None, more: str = "", **data: Any
) -> None:
    message = f"{noun} {name}, with {describe(grant)}.{more}" if grant else f"{noun} {name}.{more}"
    note(happened, actor, message, name=name, role=grant and grant.role, namespaces=grant and scope_of(grant), **data)


def scope_of(grant: Grant) -> list[str] | None:
    """None for all namespaces."""
    return sorted(map(str, grant.namespaces.all())) if grant.limited else None


def describe(grant: Grant) -> str:
    return f"the role {grant.role} in {in_words(scope_of(grant))}"


def in_words(scope: list[str] | None) -> str:
    return "all namespaces" if scope is None else some(scope, MAX_NAMED) or "no namespace"
