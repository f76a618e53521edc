"""Commands that prepare the database and the cluster."""

from enum import StrEnum
from typing import Annotated

import typer

from controller.text import counted
from nsdash.cli.options import seconds

token = typer.Typer(help="Manage API tokens. The admin lists and revokes them.", no_args_is_help=True)


class TokenRole(StrEnum):
    VIEWER = "viewer"
    OPERATOR = "operator"


def migrate() -> None:
    """Bring the database up to date, and create the first account."""
    from nsdash.serve import boot

    boot.setup()
    count = boot.migrate()
    boot.say(f"Applied {counted(count, 'migration')}." if count else "The database is up to date.")
    boot.announce_first_account()


def manifests(
    roles_only: Annotated[
        bool, typer.Option("--roles-only", help="Only the ClusterRoles that tenants are bound to.")
    ] = False,
) -> None:
    """Print the RBAC that nsdash needs, for `kubectl apply -f -`."""
    import yaml

    from nsdash.serve import boot

    boot.setup()
    from controller import manifests as objects

    print(yaml.safe_dump_all(objects.tenant_roles(), sort_keys=False), end="")


@token.command()
def create(
    name: Annotated[str, typer.Argument(help="Shown in the history as the actor.")],
    role: Annotated[TokenRole, typer.Option(case_sensitive=False)] = TokenRole.VIEWER,
    namespace: Annotated[list[str] | None, typer.Option(help="Limit it to this namespace. May be repeated.")] = None,
    expires: Annotated[
        float | None, typer.Option(parser=seconds, metavar="DURATION", help="Such as 12h or 90d.")
    ] = None,
) -> None:
    """Print a new token. Only its hash is stored, so it cannot be shown again."""
    from django.conf import settings

    from nsdash.serve import boot

    if expires == 0:
        raise typer.BadParameter("--expires must be above zero")
    boot.setup()
    if settings.PRODUCTION:
        boot.require_migrated()
    else:
        boot.migrate()
    from nsdash.access.provision import create_token

    print(create_token(name, role, namespace or (), expires))
