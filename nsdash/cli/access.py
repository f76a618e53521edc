"""Commands for tokens and accounts. They open the database themselves, so they work when nobody can sign in."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from controller.basics.errors import StartupError
from controller.basics.text import rfc3339, storable
from controller.config.selector import label_value
from nsdash.cli import database, output
from nsdash.cli.options import seconds
from nsdash.cli.output import Format, Output

if TYPE_CHECKING:
    from nsdash.access.models import Token

token = typer.Typer(help="Manage API tokens.", no_args_is_help=True)

Name = Annotated[str | None, typer.Argument(help="The name of a token that is live or unconfirmed.")]
Number = Annotated[int | None, typer.Option("--id", min=1, max=2**62, help="The token's ID, as `token list` shows it.")]


class TokenRole(StrEnum):
    VIEWER = "viewer"
    OPERATOR = "operator"


def _owner(text: str) -> str:
    """An empty one, as from an unset variable, must not make a token that sees everything."""
    try:
        return label_value(text)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None


@token.command()
def create(
    name: Annotated[str, typer.Argument(help="Shown in the history as the actor.")],
    role: Annotated[TokenRole, typer.Option(case_sensitive=False)] = TokenRole.VIEWER,
    namespace: Annotated[list[str] | None, typer.Option(help="Limit it to this namespace. May be repeated.")] = None,
    owner: Annotated[
        str | None,
        typer.Option(parser=_owner, metavar="TEAM", help="Limit it to this team's namespaces, present and future."),
    ] = None,
    expires: Annotated[
        float | None, typer.Option(parser=seconds, metavar="DURATION", help="Such as 12h or 90d.")
    ] = None,
) -> None:
    """Print a new token. Only its hash is stored, so it cannot be shown again."""
    from django.conf import settings

    from nsdash.startup import process, schema

    if expires == 0:
        raise typer.BadParameter("--expires must be above zero")
    database.refuse_new_database("token create")
    database.announce_new_database()
    process.setup()
    if settings.PRODUCTION:
        schema.require_migrated()
    if url := database.server_url():
        database.require_same_database_as_server(url, "token create")
    elif not settings.PRODUCTION:
        schema.migrate()
    from controller.models import Namespace
    from nsdash.access.tokens import create_token

    print(create_token(name, role, namespace or (), expires, owner or ""))
    if owner and not Namespace.objects.filter(owner=owner).exists():
        output.warn(
            f"No namespace has the owner {owner} yet. Owners come from the label that NSDASH_OWNER_LABEL names."
        )


@token.command("list")
def list_tokens(form: Output = Format.TABLE) -> None:
    """List the tokens, also those that have expired or were revoked."""
    database.open_existing("token list")
    from nsdash.access import audit
    from nsdash.access.models import Token

    found = list(Token.objects.order_by("name", "pk").select_related("created_by").prefetch_related("namespaces"))
    times = ("created_at", "expires_at", "last_used_at", "confirmed_at")
    items: list[dict[str, Any]] = [
        {"id": each.pk, "name": each.name, "state": each.state, "role": each.role, "namespaces": audit.scope_of(each)}
        | {"owner": each.owner or None, "created_by": each.creator or None}
        | {name: getattr(each, name) and rfc3339(getattr(each, name)) for name in times}
        for each in found
    ]
    if form == Format.JSON:
        output.dump({"count": len(items), "items": items})
        return
    rows = (
        (
            item["id"],
            item["name"],
            output.state(item["state"]),
            item["role"],
            item["expires_at"] or "never",
            item["last_used_at"] or "never",
            item["created_by"] or "unknown",
            audit.sees(each),
        )
        for each, item in zip(found, items, strict=True)
    )
    output.table(("ID", "Name", "State", "Role", "Expires", "Last used", "Created by", "Sees"), rows)


@token.command()
def confirm(name: Name = None, number: Number = None) -> None:
    """Let a token work again after the database was restored. Check first that it was not revoked since the backup."""
    found = _find("confirm", name, number, "confirmed")
    from nsdash.access import audit, tokens

    if tokens.confirm(found, audit.COMMAND_LINE):
        output.line(f"Confirmed {found.name}.")
    elif found.has_ended:
        raise StartupError(f"{found.name} is {found.state}, so it cannot be confirmed. Make a new token.")
    else:
        output.line(f"{found.name} is live, and needs no confirmation.")


@token.command()
def revoke(name: Name = None, number: Number = None) -> None:
    """Stop a token from working, also on sockets that are open."""
    found = _find("revoke", name, number, "revoked")
    from nsdash.access import audit, tokens

    done = tokens.revoke(found, audit.COMMAND_LINE)
    output.line(f"Revoked {found.name}." if done else f"{found.name} was already revoked.")


def _find(command: str, name: str | None, number: int | None, participle: str) -> "Token":
    """The token with this name or ID. This also sets Django up, so the caller can import models afterwards."""
    if (name is None) == (number is None):
        raise typer.BadParameter("give a name, or --id")
    database.open_existing(f"token {command}")
    from nsdash.access import tokens
    from nsdash.access.models import Token

    found = list(Token.objects.filter(pk=number)) if number else tokens.not_ended(name=storable(name))
    if not found:
        what = f"No token has the ID {number}" if number else f"No live or unconfirmed token is named {name}"
        raise StartupError(f"{what}. `nsdash token list` shows them all.")
    if len(found) > 1:
        ids = ", ".join(str(each.pk) for each in found)
        raise StartupError(f"{len(found)} tokens are named {name}, so none was {participle}. Give --id: {ids}.")
    return found[0]


def recover_access(
    name: Annotated[str, typer.Argument(help="The account. It is created if it does not exist.")] = "admin",
) -> None:
    """Make a local account an enabled administrator, and print its new password."""
    database.open_existing("recover-access")
    from nsdash.access.accounts import recover

    password = recover(name)
    output.warn(f"{name} is an administrator, and its sessions have ended. Its new password is shown only once:")
    print(password)
