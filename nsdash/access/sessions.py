"""What happens when a session begins and ends."""

from typing import Any

from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import User
from django.contrib.auth.signals import user_logged_in, user_logged_out
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from django.http import HttpRequest

from controller.basics.text import storable
from controller.models.history import EventReason
from nsdash.access import audit


def address_of(request: HttpRequest) -> str:
    return storable(request.META.get("REMOTE_ADDR", ""), 64)


def end_all(user: User) -> None:
    """Delete the account's sessions.

    Django only ignores those of a disabled account, so enabling it would revive them.
    """
    theirs = [each.pk for each in Session.objects.iterator() if each.get_decoded().get(SESSION_KEY) == str(user.pk)]
    Session.objects.filter(pk__in=theirs).delete()


def _signed_in(**_: Any) -> None:
    SessionStore.clear_expired()  # Sessions from single sign-on are short, so expired ones pile up.


def _signed_out(request: HttpRequest, user: User | None, **_: Any) -> None:
    if user:
        address = address_of(request)
        audit.note(EventReason.SIGNED_OUT, user.username, f"From {address}.", address=address)


def connect() -> None:
    user_logged_in.connect(_signed_in)
    user_logged_out.connect(_signed_out)
