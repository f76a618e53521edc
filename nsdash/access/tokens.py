"""Makes and revokes API tokens."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from django.utils import timezone

from controller.basics.errors import StartupError
from controller.database.db import writing
from controller.models import Namespace
from controller.models.history import Happened
from nsdash.access import audit
from nsdash.access.models import Role, Token, TokenState

LOCAL_TOKEN = "local-cli"


def why_not_a_name(name: str) -> str:
    if not name.strip() or len(name) > 100 or not name.isprintable():
        return "A token's name is 1 to 100 printable characters."
    if name.strip().casefold() == LOCAL_TOKEN:
        return f"`nsdash up` replaces the token {LOCAL_TOKEN} at each start. Choose another name."
    return ""


def live(name: str) -> list[Token]:
    return [token for token in Token.objects.filter(name=name).order_by("pk") if token.state == TokenState.LIVE]


def create_token(name: str, role: str, namespaces: Sequence[str] = (), lifetime: float | None = None) -> str:
    if problem := why_not_a_name(name):
        raise StartupError(problem)
    records = list(Namespace.objects.filter(name__in=namespaces, gone=False))
    if unknown := set(namespaces) - {record.name for record in records}:
        raise StartupError(f"nsdash has no record of {', '.join(sorted(unknown))}. Label the namespace first.")
    expires_at = timezone.now() + timedelta(seconds=lifetime) if lifetime else None
    token = Token(name=name, role=role, limited=bool(records), expires_at=expires_at)
    secret = token.new_secret()
    with writing():
        token.save()
        token.namespaces.set(records)
        audit.note_grant(Happened.TOKEN_CREATED, audit.COMMAND_LINE, "Token", name, token)
    return secret


def revoke(token: Token, actor: str) -> bool:
    """False if it was revoked already."""
    with writing():
        if not Token.objects.filter(pk=token.pk, revoked=False).exists():
            return False
        token.revoked = True
        token.save(update_fields=("revoked",))
        audit.note_grant(Happened.TOKEN_REVOKED, actor, "Token", token.name, token)
    return True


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
