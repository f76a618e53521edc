"""The report of `scan` on one cluster, as rows for JSON and as text."""

from collections import Counter, defaultdict
from typing import TYPE_CHECKING

from controller.basics.text import pluralize, short_list
from controller.config import Config
from nsdash.cli import output
from nsdash.cli.connection import Json
from nsdash.cli.output import line, state

if TYPE_CHECKING:
    from controller.scan.verdicts import Report

SHOWN_OF_A_CAUSE = 5


def as_rows(report: "Report", cluster: str = "") -> list[Json]:
    from nsdash.schemas.findings import ShownFinding, Unchecked

    return [
        {
            "cluster": cluster,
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


def show(report: "Report", rows: list[Json], config: Config, *, everything: bool) -> None:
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


def show_preflight(report: "Report", rows: list[Json]) -> None:
    """By tenant, since each team has to act before the day."""
    from nsdash.schemas.findings import Unchecked

    assert report.install and report.future
    present, future = (f"{each.version} in {each.mode} mode" for each in (report.install, report.future))
    line(f"From Fission {present} to {future}.")
    for row in sorted(rows, key=lambda row: row["health"]):
        line()
        line(state(row["health"], row["name"]))
        for each in row["findings"]:
            line(" ", state(each["severity"], each["reason"]), each["object"])
            line(f"      {each['message']}")
            line(f"      First: {each['fix']}")
    if report.unchecked:
        line()
        output.unchecked({"unchecked": [Unchecked.of(each).model_dump() for each in report.unchecked]})
    errors = sum(row["health"] == "error" for row in rows)
    line()
    counts = f"{errors:,} with a new error, {len(rows) - errors:,} with a new warning, {report.compared - len(rows):,}"
    line(f"{pluralize(report.compared, 'namespace')}: {counts} with neither.")


def unreadable_row(cluster: str, problem: str) -> Json:
    """Stands in the list for a whole cluster, so that a program cannot take that for a healthy one."""
    unchecked = [{"what": "The cluster", "message": problem, "fix": "", "advice": "", "command": ""}]
    unknown = {"health": "unknown", "served": "unknown", "findings": [], "ignored": [], "unchecked": unchecked}
    return {"cluster": cluster, "name": "", **unknown}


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
