"""The command `scan`."""

import os
import time
from collections import Counter, defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from controller.basics.errors import StartupError
from controller.basics.text import pluralize, short_list
from controller.config import Config
from controller.config.environment import Environment
from nsdash.cli import output
from nsdash.cli.connection import FAILED, UNREACHABLE, USAGE, CommandError, Json
from nsdash.cli.options import Kubeconfig, KubeContext, namespace_name
from nsdash.cli.output import Format, Output, line, state

if TYPE_CHECKING:
    from controller.scan.survey import Progress
    from controller.scan.verdicts import Report

SHOWN_OF_A_CAUSE = 5


def scan(
    namespace: Annotated[
        str | None,
        typer.Option("--namespace", "-n", parser=namespace_name, metavar="NAME", help="Judge only this one."),
    ] = None,
    kubeconfig: Kubeconfig = "",
    context: KubeContext = "",
    form: Output = Format.TABLE,
) -> None:
    """Judge a cluster once. It needs only a kubeconfig, and changes nothing.

    Exits 1 if there is an error finding, and 3 if the cluster cannot be read.
    """
    import asyncio

    from controller.kube.errors import ApiError

    try:
        config = Config.read(Environment(os.environ))
    except StartupError as error:
        raise CommandError(str(error), USAGE) from None
    config = replace(config, kubeconfig=kubeconfig or config.kubeconfig, context=context or config.context)
    try:
        with output.status("Reading the cluster") as progress:
            report = asyncio.run(_look(config, namespace or "", progress))
    except (StartupError, ApiError) as error:
        raise CommandError(str(error), UNREACHABLE) from None
    rows = as_rows(report)
    if form == Format.JSON:
        output.dump(rows)
        for each in () if rows else report.unchecked:
            output.warn(f"Not checked: {each.message}")
    else:
        _show(report, rows, config, everything=bool(namespace))
    if any(row["health"] == "error" for row in rows):
        raise typer.Exit(FAILED)


async def _look(config: Config, only: str, progress: "Progress") -> "Report":
    from controller.kube.client import KubeClient
    from controller.scan import survey, verdicts

    async with KubeClient(config.kubeconfig, config.context) as client:
        own = only or (await client.connect()).namespace or "default"
        found = await survey.take(client, config, own, progress)
        return await verdicts.judge(client, found, config, only, time.time(), progress)


def as_rows(report: "Report") -> list[Json]:
    from nsdash.schemas.findings import ShownFinding, Unchecked

    return [
        {
            "name": verdict.name,
            "health": verdict.health,
            "served": verdict.served,
            "findings": [
                ShownFinding.of(finding).model_dump() | {"component": name} for name, finding in verdict.findings
            ],
            "ignored": [ShownFinding.of(finding).model_dump() for finding in verdict.ignored],
            "unchecked": [Unchecked.of(each).model_dump() for each in verdict.unchecked],
        }
        for verdict in report.verdicts
    ]


def _show(report: "Report", rows: list[Json], config: Config, *, everything: bool) -> None:
    from nsdash.schemas.findings import Unchecked

    line(_fission_in_words(report, config))
    causes: defaultdict[tuple[str, str, str], list[tuple[str, Json]]] = defaultdict(list)
    for row in rows:
        for finding in row["findings"]:
            outage = finding["object"] if finding["component"] == "fission" else ""
            causes[finding["severity"], finding["reason"], outage].append((row["name"], finding))
    # Errors first. Among those, Fission's own, and then the most common.
    for cause in sorted(causes, key=lambda each: (each[0], not each[2], -len(causes[each]), each)):
        line()
        _show_outage(causes[cause], config) if cause[2] else _show_cause(causes[cause], everything=everything)
    if ignored := [f"{each['reason']} on {row['name']}/{each['object']}" for row in rows for each in row["ignored"]]:
        line()
        line(state("ignored", "Ignored"), f"{short_list(ignored, len(ignored) if everything else SHOWN_OF_A_CAUSE)}.")
    unchecked = [
        *(Unchecked.of(each).model_dump() for each in report.unchecked),
        *(each for row in rows for each in row["unchecked"]),
    ]
    if unchecked:
        line()
        output.unchecked({"unchecked": {(each["what"], each["fix"][:20]): each for each in unchecked}.values()})
    healths = Counter(row["health"] for row in rows if row["name"] != config.fission_namespace or everything)
    counts = ", ".join(f"{healths[each]:,} {each}" for each in ("error", "warning", "unknown", "ok") if healths[each])
    line()
    line(f"{pluralize(healths.total(), 'namespace')}: {counts}." if healths else "No namespace has objects of Fission.")


def _fission_in_words(report: "Report", config: Config) -> str:
    install, plane = report.install, report.control_plane
    if install is None:
        return "Fission itself could not be read."
    if not install.found:
        return f"Fission was not found in the namespace {config.fission_namespace}. NSDASH_FISSION_NAMESPACE names it."
    states = Counter(each.state for each in plane.services.values())
    services = ", ".join(f"{count} {name}" for name, count in sorted(states.items()))
    return f"Fission {install.version or 'of an unknown version'}, in {install.mode} mode. Its services: {services}."


def _show_outage(found: list[tuple[str, Json]], config: Config) -> None:
    finding, hit = found[0][1], [name for name, _ in found if name != config.fission_namespace]
    message = f"{finding['message']}\nIt affects {short_list(hit)}." if hit else finding["message"]
    output.problem(state("error", finding["reason"]), finding["object"], message, finding["fix"])


def _show_cause(found: list[tuple[str, Json]], *, everything: bool) -> None:
    first, names = found[0][1], dict.fromkeys(name for name, _ in found)
    line(state(first["severity"], first["reason"]), f"in {pluralize(len(names), 'namespace')}")
    shown = found if everything else found[:SHOWN_OF_A_CAUSE]
    for name, finding in shown:
        output.problem(f"  {name}:", finding["object"], finding["message"], finding["fix"])
    if rest := found[len(shown) :]:
        where = short_list(dict.fromkeys(name for name, _ in rest))
        line(f"  And {len(rest):,} more, in {where}. `-n NAME` and `-o json` show them all.")
