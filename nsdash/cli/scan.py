"""The command `scan`."""

import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated

import typer

from controller.basics.errors import StartupError
from controller.basics.text import listed, pluralize
from controller.config import Config, Mode
from nsdash.cli import output, scan_output
from nsdash.cli.connection import FAILED, UNREACHABLE, USAGE, CommandError, Json
from nsdash.cli.options import Kubeconfig, cluster_config, fission_version, namespace_name
from nsdash.cli.output import Format, Output, line, state

if TYPE_CHECKING:
    from controller.scan.preflight import Target
    from controller.scan.survey import Progress
    from controller.scan.verdicts import Report

_STOCK_MODES = (Mode.STATIC, Mode.DYNAMIC, Mode.CLUSTER)


@dataclass
class Scanned:
    """One cluster. It has a report or a failure."""

    cluster: str
    config: Config
    report: "Report | None" = None
    failure: CommandError | None = None
    rows: list[Json] = field(default_factory=list)


def _mode(text: str) -> Mode:
    if text.lower() not in _STOCK_MODES:
        raise typer.BadParameter(f"give one of {', '.join(_STOCK_MODES)}")
    return Mode(text.lower())


def scan(
    namespace: Annotated[
        str | None,
        typer.Option("--namespace", "-n", parser=namespace_name, metavar="NAME", help="Judge only this one."),
    ] = None,
    kubeconfig: Kubeconfig = "",
    contexts: Annotated[
        list[str] | None,
        typer.Option("--context", metavar="NAME", help="Defaults to the current one. Repeat it for several clusters."),
    ] = None,
    as_fission: Annotated[
        str | None,
        typer.Option(parser=fission_version, metavar="1.27", help="List what an upgrade to this would newly break."),
    ] = None,
    as_mode: Annotated[
        Mode | None, typer.Option(parser=_mode, metavar="MODE", help="The same for a move to this tenancy mode.")
    ] = None,
    form: Output = Format.TABLE,
) -> None:
    """Judge a cluster once. It needs only a kubeconfig, and changes nothing.

    Exits 1 if there is an error finding, and 3 if a cluster cannot be read.
    """
    import asyncio

    from controller.scan.preflight import Target

    configs = [cluster_config(kubeconfig, context) for context in dict.fromkeys(contexts or [""])]
    target = Target(as_fission or "", as_mode or Mode.UNKNOWN) if as_fission or as_mode else None
    with output.status("Reading the cluster") as progress:
        clusters = asyncio.run(_scan_all(configs, namespace or "", target, progress))
    failures = [each.failure for each in clusters if each.failure]
    if len(clusters) == 1 and failures:
        raise failures[0]
    if form == Format.JSON:
        _dump(clusters)
    else:
        _show(clusters, everything=bool(namespace))
    if failures:
        names = listed(each.cluster for each in clusters if each.failure)
        raise CommandError(f"Not scanned: {names}.", max(each.exit_code for each in failures))
    if any(row["health"] == "error" for each in clusters for row in each.rows):
        raise typer.Exit(FAILED)


async def _scan_all(configs: list[Config], only: str, target: "Target | None", progress: "Progress") -> list[Scanned]:
    import asyncio

    def progress_of(config: Config) -> "Progress":
        return (lambda words: progress(f"{config.context}: {words}")) if len(configs) > 1 else progress

    return await asyncio.gather(*(_scan_one(config, only, target, progress_of(config)) for config in configs))


async def _scan_one(config: Config, only: str, target: "Target | None", progress: "Progress") -> Scanned:
    from controller.kube.client import KubeClient
    from controller.kube.errors import ApiError
    from controller.scan import preflight, survey, verdicts

    scanned = Scanned(config.context, config)
    try:
        async with KubeClient(config.kubeconfig, config.context) as client:
            own = only or (await client.connect()).namespace or "default"
            scanned.cluster = config.context or client.context or client.server  # A pod has no context.
            if target:
                scanned.report = await preflight.judge(client, config, own, only, target, time.time(), progress)
            else:
                found = await survey.take(client, config, own, progress)
                scanned.report = await verdicts.judge(client, found, config, only, time.time(), progress)
        scanned.rows = scan_output.as_rows(scanned.report, scanned.cluster)
    except (StartupError, ApiError, preflight.Impossible) as error:
        scanned.failure = CommandError(str(error), USAGE if isinstance(error, preflight.Impossible) else UNREACHABLE)
        scanned.rows = [scan_output.unreadable_row(scanned.cluster, str(error))]
    return scanned


def _dump(clusters: list[Scanned]) -> None:
    output.dump([row for each in clusters for row in each.rows])
    for each in clusters:
        # A row would have them too, but there may be none. A preflight's rows have only what is new.
        for unchecked in each.report.unchecked if each.report and (each.report.future or not each.rows) else ():
            output.warn(f"Not checked{f' in {each.cluster}' if len(clusters) > 1 else ''}: {unchecked.message}")


def _show(clusters: list[Scanned], *, everything: bool) -> None:
    for each in clusters:
        if len(clusters) > 1:
            line(f"=== {each.cluster}")
        if each.report is None:
            line(state("error", "Not scanned"), each.failure)
        elif each.report.future:
            scan_output.show_preflight(each.report, each.rows)
        else:
            scan_output.show(each.report, each.rows, each.config, everything=everything)
        if len(clusters) > 1:
            line()
    if len(clusters) > 1:
        output.table(("Cluster", "Result"), ((each.cluster, _result(each)) for each in clusters))
    else:
        output.cluster(clusters[0].cluster)


def _result(scanned: Scanned) -> object:
    if scanned.failure:
        return state("error", "not scanned")
    for health in ("error", "warning", "unknown"):
        if count := sum(row["health"] == health for row in scanned.rows):
            return state(health, f"{health} in {pluralize(count, 'namespace')}")
    return state("ok")
