"""The command `check`."""

import time
from enum import StrEnum
from http import HTTPStatus
from typing import TYPE_CHECKING, Annotated

import typer

from controller.basics.errors import StartupError
from nsdash.cli import check_output, github, output
from nsdash.cli.connection import FAILED, UNREACHABLE, USAGE, CommandError, Json, request
from nsdash.cli.options import KubeContext, cluster_config, fission_version, namespace_option

if TYPE_CHECKING:
    from controller.specs.prediction import Change, Prediction

RETRY_BUSY_SECONDS = 60


class Form(StrEnum):
    TABLE = "table"
    JSON = "json"
    GITHUB = "github"


def check(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files, folders, or - for standard input.")],
    namespace: Annotated[
        str | None,
        namespace_option("--namespace", "-n", help="Where they would be applied. By default, where each says."),
    ] = None,
    prune: Annotated[
        bool, typer.Option("--prune", help="As if Fission's objects that they lack were deleted.")
    ] = False,
    kubeconfig: Annotated[
        str | None, typer.Option(metavar="FILE", help="Ask the cluster itself, and no nsdash server.")
    ] = None,
    context: KubeContext = "",
    offline: Annotated[bool, typer.Option("--offline", help="Ask nobody, and judge the files alone.")] = False,
    version: Annotated[
        str | None,
        typer.Option(
            "--fission-version", parser=fission_version, metavar="1.27", help="The version to assume, offline."
        ),
    ] = None,
    form: Annotated[Form, typer.Option("--output", "-o", case_sensitive=False)] = Form.TABLE,
) -> None:
    """Judge Fission specs, namespaces and profiles as if they were applied.

    Exits 1 if they would cause an error, 2 if they cannot be read, and 3 if nsdash or the cluster is unreachable.
    """
    from controller.specs import files
    from controller.specs.parsing import Unreadable
    from controller.specs.prediction import Change
    from nsdash.schemas.findings import Unchecked

    asks_the_cluster = kubeconfig is not None or bool(context)
    if version and not offline:
        raise typer.BadParameter("--fission-version goes with --offline, since a cluster knows the real one")
    if offline and asks_the_cluster:
        raise typer.BadParameter("give --offline or --kubeconfig, and not both")
    if kubeconfig == "":  # A variable that is not set must not lead to whichever cluster is the default.
        raise typer.BadParameter("--kubeconfig is empty")
    try:
        found = files.read(paths)
    except Unreadable as error:
        if form == Form.GITHUB:
            github.report_failure(str(error))
        raise CommandError(str(error), USAGE) from None

    change = Change(found.specs, namespace or "", prune)
    if offline or asks_the_cluster:
        answer = _judged_here(change, version or "" if offline else None, kubeconfig or "", context)
    else:
        answer = _judged_by_the_server(change)
    answer["unchecked"] += [Unchecked.of(each).model_dump() for each in found.passed_over]
    _show(answer, check_output.verdict(answer, len(found.specs)), form)
    if any(finding["severity"] == "error" for finding in answer["findings"]):
        raise typer.Exit(FAILED)
    if answer["stale"]:
        raise CommandError(
            "nsdash is stale, so the specs were checked against the last state that it saw.", UNREACHABLE
        )


def _show(answer: Json, verdict: str, form: Form) -> None:
    if form == Form.JSON:
        return output.dump(answer)
    if form == Form.GITHUB:
        github.annotate(answer)
        github.summarise(answer, verdict)
    else:
        check_output.show(answer)
    check_output.show_changes(answer)
    output.line(verdict)


def _judged_by_the_server(change: "Change") -> Json:
    """It runs only a few checks at once for one token, so a 429 is retried for a while."""
    if change.names_no_namespace:
        raise typer.BadParameter("the files name no namespace, so give -n")
    objects = [{"manifest": spec.manifest, "file": spec.file, "line": spec.line} for spec in change.specs]
    body = {"objects": objects, "namespace": change.namespace, "prune": change.prune}
    deadline = time.monotonic() + RETRY_BUSY_SECONDS
    while True:
        try:
            return dict(request("POST", "/check", body))
        except CommandError as error:
            if error.status != HTTPStatus.TOO_MANY_REQUESTS or time.monotonic() > deadline:
                raise
        time.sleep(1)


def _judged_here(change: "Change", offline_as: str | None, kubeconfig: str, context: str) -> Json:
    import asyncio

    from controller.fission.routes.table import TooMuchWork
    from controller.kube.errors import ApiError
    from controller.specs import prediction
    from nsdash.schemas.checks import Checked

    try:
        if offline_as is None:
            found = asyncio.run(_against_the_cluster(change, kubeconfig, context))
        else:
            found = prediction.offline(change, offline_as, time.time())
    except TooMuchWork:
        raise CommandError("These routes overlap too much to compare. Check fewer at a time.", USAGE) from None
    except (StartupError, ApiError) as error:
        raise CommandError(str(error), UNREACHABLE) from None
    return Checked.of(found).model_dump()


async def _against_the_cluster(change: "Change", kubeconfig: str, context: str) -> "Prediction":
    from controller.kube.client import KubeClient
    from controller.scan import checking

    config = cluster_config(kubeconfig, context)
    with output.status("Reading the cluster") as progress:
        async with KubeClient(config.kubeconfig, config.context) as client:
            return await checking.check(client, config, change, time.time(), progress)
