"""Makes the first account, and tokens, from the command line."""

import os
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.utils import timezone

from controller.basics.errors import StartupError
from controller.config.environment import Environment
from controller.database.db import writing
from controller.models import Namespace, history
from nsdash.access.models import Profile, Role, Token

LOCAL_TOKEN = "local-cli"
ACTOR = "command line"


def first_account() -> str:
    """Create `admin` if there is no account. Returns its password if that had to be generated."""
    if User.objects.exists():
        return ""
    given = Environment(os.environ).secret("NSDASH_ADMIN_PASSWORD")
    password = given or secrets.token_urlsafe(12)
    hashed = make_password(password)
    with writing():
        if User.objects.exists():
            return ""
        user = User.objects.create(username="admin", password=hashed, is_superuser=True, is_staff=True)
        Profile.objects.create(user=user, role=Role.ADMINISTRATOR)
    return "" if given else password


def create_token(name: str, role: str, namespaces: Sequence[str] = (), lifetime: float | None = None) -> str:
    if not name.strip() or len(name) > 100 or not name.isprintable():
        raise StartupError("A token's name is 1 to 100 printable characters.")
    records = list(Namespace.objects.filter(name__in=namespaces, gone=False))
    if unknown := set(namespaces) - {record.name for record in records}:
        raise StartupError(f"nsdash has no record of {', '.join(sorted(unknown))}. Label the namespace first.")
    expires_at = timezone.now() + timedelta(seconds=lifetime) if lifetime else None
    token = Token(name=name, role=role, limited=bool(records), expires_at=expires_at)
    secret = token.new_secret()
    with writing():
        token.save()
        token.namespaces.set(records)
        message, data = f"Token {name}, with the role {role}.", {"name": name, "role": role}
        history.record([history.Entry(None, timezone.now(), history.Happened.TOKEN_CREATED, message, data, ACTOR)])
    return secret


@contextmanager
def trial_token() -> Iterator[str]:
    """A short-lived token that sees no namespace, and so is safe to show to any server."""
    token = Token(name="trial", role=Role.VIEWER, limited=True, expires_at=timezone.now() + timedelta(minutes=5))
    secret = token.new_secret()
    token.save()
    try:
        yield secret
    finally:
        token.delete()


def local_token() -> str:
    """A fresh token for client commands on this machine. The one before it stops working."""
    token = Token(name=LOCAL_TOKEN, role=Role.OPERATOR)
    secret = token.new_secret()
    with writing():
        Token.objects.filter(name=LOCAL_TOKEN).delete()
        token.save()
    return secret
