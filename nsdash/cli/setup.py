"""Commands that prepare the database and the cluster."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from controller.basics.text import pluralize
from nsdash.cli import database, output
from nsdash.cli.options import Kubeconfig, KubeContext, Observe, namespace_name
from nsdash.cli.output import Format, Output


def doctor(
    kubeconfig: Kubeconfig = "",
    context: KubeContext = "",
    observe: Observe = False,
    test_notification: Annotated[
        bool, typer.Option("--test-notification", help="Also send a test to each of NSDASH_NOTIFY_URLS.")
    ] = False,
    form: Output = Format.TABLE,
) -> None:
    """Check the cluster, nsdash's rights, Fission, the database and the broker. Exits 1 on an error."""
    from nsdash.startup import process

    config = process.configure(kubeconfig, context, observe)
    from nsdash.doctor import examine
    from nsdash.schemas.findings import fix_fields

    with output.progress("Checking", None):
        checks = examine(config, test_notification=test_notification)
    if form == Format.JSON:
        items = [
            {"name": each.name, "status": each.status, "ok": each.status != "error", "message": each.message}
            | fix_fields(each.fix)
            for each in checks
        ]
        output.dump({"count": len(items), "items": items})
    else:
        rows = (
            (output.state(c.status, c.name), f"{c.message}\nFix: {c.fix}" if str(c.fix) else c.message) for c in checks
        )
        output.table(("Check", "Result"), rows)
    if any(check.status == "error" for check in checks):
        raise typer.Exit(1)


def migrate() -> None:
    """Bring the database up to date, and create the first account."""
    from nsdash.startup import process, schema

    database.refuse_new_database("migrate")
    database.warn_if_elsewhere("migrate")
    process.setup()
    schema.require_undamaged()
    count = schema.migrate()
    process.announce(f"Applied {pluralize(count, 'migration')}." if count else "The database is up to date.")
    process.announce_first_account()


def backup(path: Annotated[Path, typer.Argument(help="A new file.")]) -> None:
    """Copy the SQLite database safely, even while `nsdash up` runs."""
    from nsdash.startup import process

    process.setup()
    from nsdash.startup.backup import back_up

    back_up(path)
    database.warn_if_elsewhere("backup")


def manifests(
    roles_only: Annotated[
        bool, typer.Option("--roles-only", help="Only the ClusterRoles that tenants are bound to.")
    ] = False,
    starter: Annotated[
        bool, typer.Option("--starter-profiles", help="Only the starter set of TenantProfiles, and the right it needs.")
    ] = False,
    executor_logs: Annotated[
        bool, typer.Option("--executor-logs", help="Only the right to read logs in Fission's namespace.")
    ] = False,
    argocd_health: Annotated[
        bool, typer.Option("--argocd-health", help="Only Argo CD's health check, as a patch for argocd-cm.")
    ] = False,
    observe: Annotated[bool, typer.Option("--observe", help="An account that may change nothing.")] = False,
    namespace: Annotated[
        str, typer.Option("--namespace", "-n", parser=namespace_name, metavar="NAME", help="Of nsdash's account.")
    ] = "nsdash",
    account: Annotated[
        str, typer.Option(parser=namespace_name, metavar="NAME", help="nsdash's ServiceAccount.")
    ] = "nsdash",
) -> None:
    """Print the ClusterRoles, nsdash's account, its admission policy and its CRDs, for `kubectl apply -f -`."""
    from django.conf import settings

    from nsdash.startup import process

    if sum((roles_only, starter, executor_logs, argocd_health)) > 1:
        raise typer.BadParameter(
            "give only one of --roles-only, --starter-profiles, --executor-logs and --argocd-health"
        )
    process.setup()
    from controller.components.manifests import as_yaml, everything, executor_log_access, starter_access, tenant_roles
    from controller.profiles import shipped
    from controller.tenant_status import shipped as for_statuses

    config = replace(settings.CONTROLLER, observe=observe or settings.CONTROLLER.observe)
    if argocd_health:
        print(for_statuses.argocd_patch(), end="")
        return
    if executor_logs:
        print(as_yaml(executor_log_access(config.fission_namespace, namespace, account)), end="")
        return
    if starter:
        if not config.observe:
            print(as_yaml(starter_access(namespace, account)), end="---\n")
        print(shipped.starter_text(config.fission_namespace), end="")
        return
    home = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}
    objects = (
        tenant_roles()
        if roles_only
        else [home, shipped.definition(), for_statuses.definition(), *everything(config, namespace, account)]
    )
    print(as_yaml(objects), end="")
