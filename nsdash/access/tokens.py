"""Makes, confirms and revokes API tokens."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from django.contrib.auth.models import User
from django.utils import timezone

from controller.basics.errors import StartupError
from controller.database.db import writing
from controller.models import Namespace
from controller.models.history import CONTROLLER, EventReason
from nsdash.access import audit
from nsdash.access.models import LOCAL_TOKEN, Role, Token, TokenState, restored_at


def problem_with_name(name: str) -> str:
    if not name.strip() or len(name) > 100 or not name.isprintable():
        return "A token's name is 1 to 100 printable characters."
    if name.strip().casefold() == LOCAL_TOKEN:
        return f"`nsdash up` replaces the token {LOCAL_TOKEN} at each start. Choose another name."
    return ""


def not_ended(**filters: object) -> list[Token]:
    """The tokens that work now, or that would work once an administrator confirmed them."""
    found = Token.objects.filter(revoked=False, **filters).select_related("created_by").order_by("name", "pk")
    return [token for token in found if not token.has_ended]


def unconfirmed() -> list[Token]:
    return [token for token in not_ended() if token.state == TokenState.UNCONFIRMED]


def create_token(
    name: str, role: str, namespaces: Sequence[str] = (), lifetime: float | None = None, owner: str = ""
) -> str:
    if problem := problem_with_name(name):
        raise StartupError(problem)
    records = list(Namespace.objects.filter(name__in=namespaces, gone=False))
    if unknown := set(namespaces) - {record.name for record in records}:
        raise StartupError(f"nsdash has no record of {', '.join(sorted(unknown))}. Label the namespace first.")
    expires_at = timezone.now() + timedelta(seconds=lifetime) if lifetime else None
    token = Token(
        name=name,
        role=role,
        limited=bool(records or owner),
        owner=owner,
        expires_at=expires_at,
        created_by_name=audit.COMMAND_LINE,
    )
    secret = token.new_secret()
    with writing():
        token.save()
        token.namespaces.set(records)
        audit.note_grant(EventReason.TOKEN_CREATED, audit.COMMAND_LINE, "Token", name, token)
    return secret


def confirm(token: Token, actor: str) -> bool:
    """Let a token work again after a restore. False if it was not waiting for that."""
    with writing():
        restored = restored_at()
        current = Token.objects.filter(pk=token.pk).first()
        if not restored or not current or current.state != TokenState.UNCONFIRMED:
            return False
        token.confirmed_at = max(timezone.now(), restored)  # The restore was timed by another machine's clock.
        token.save(update_fields=("confirmed_at",))
        audit.note_grant(
            EventReason.TOKEN_CONFIRMED, actor, "Token", token.name, token, " It works again after a restore."
        )
    return True


def revoke(token: Token, actor: str, why: str = "") -> bool:
    """Revoke a token. Returns False if it was revoked already."""
    with writing():
        if not Token.objects.filter(pk=token.pk, revoked=False).exists():
            return False
        token.revoked = True
        token.save(update_fields=("revoked",))
        audit.note_grant(EventReason.TOKEN_REVOKED, actor, "Token", token.name, token, why)
    return True


def revoke_created_by(user: User, happened: str, actor: str = CONTROLLER) -> list[Token]:
    """Revoke an account's tokens, and return them. `happened` is "disabled" or "deleted", for the history."""
    theirs = Token.objects.filter(created_by=user, revoked=False).exclude(expires_at__lte=timezone.now())
    why = f" The account that made it, {user.username}, was {happened}."
    return [token for token in theirs.order_by("name", "pk") if revoke(token, actor, why)]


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
    """Make a new token for client commands on this machine. The previous local token stops working."""
    token = Token(name=LOCAL_TOKEN, role=Role.OPERATOR, created_by_name=CONTROLLER)
    secret = token.new_secret()
    with writing():
        Token.objects.filter(name=LOCAL_TOKEN).delete()
        token.save()
    return secret
