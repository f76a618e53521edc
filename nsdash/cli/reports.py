"""Client commands that only read."""

from typing import Annotated

import typer

from nsdash.cli import output
from nsdash.cli.connection import Json, every, request
from nsdash.cli.options import complete_name, namespace_name
from nsdash.cli.output import Format, Output, line, state, table


def status(
    name: Annotated[
        str | None, typer.Argument(parser=namespace_name, autocompletion=complete_name, metavar="NAME")
    ] = None,
    phase: Annotated[str, typer.Option(help="Only this phase.", show_default=False)] = "",
    health: Annotated[str, typer.Option(help="Only this health.", show_default=False)] = "",
    owner: Annotated[str, typer.Option(help="Only this team's.", show_default=False)] = "",
    form: Output = Format.TABLE,
) -> None:
    """Show every namespace, or one in full."""
    summary = request("GET", "/summary")
    if summary["controller"]["stale"]:
        output.warn(f"Stale: {summary['controller']['reason']}")
    if name:
        record = request("GET", f"/namespaces/{name}")
        if form == Format.JSON:
            return output.dump(record)
        _show_one(record)
        return output.cluster(summary["cluster"])
    rows = list(every("/namespaces", phase=phase.lower(), health=health.lower(), owner=owner))
    if form == Format.JSON:
        return output.dump(summary | {"count": len(rows), "items": rows})
    if rows:
        _show_many(rows)
    elif phase or health or owner:
        line("No tenant matches.")
    # As in the table, former tenants count only when asked for. They include those that were only observed.
    counts = summary["phases"] | ({} if phase.lower() == "removed" else {"removed": 0})
    line(", ".join(f"{count:,} {each}" for each, count in counts.items() if count) or "No namespace is managed yet.")
    if pause := summary["controller"]["pause"]:
        line(state("paused", "All paused"), f"by {pause['by']}. {pause['reason']}")
    _show_silences(summary["silences"])
    if writer := summary["controller"]["other_writer"]:
        line(state("warning", "Only observing."), f"Another nsdash writes to this cluster: {writer}.")
    output.findings(each["problem"] for each in summary["fission_services"] if each["problem"])
    output.unchecked(summary)
    for receiver in summary["notifications"]:
        if receiver["problem"]:
            verdict, fix = state("error", "Not notified"), "nsdash doctor --test-notification"
            output.problem(verdict, f"Receiver {receiver['name']}", receiver["problem"], fix)
    for notice in summary["notices"]:
        output.problem(state("warning", notice["reason"]), notice["namespace"], notice["message"], notice["fix"])
    output.cluster(summary["cluster"])


def profiles(form: Output = Format.TABLE) -> None:
    """List the TenantProfiles, and how their tenants stand."""
    rows = list(every("/profiles"))
    if form == Format.JSON:
        output.dump({"count": len(rows), "items": rows})
    elif rows:
        counts = ("matched", "in_order", "failed", "waiting", "held")
        cells = ((row["name"], *(row[each] for each in counts), _profile_notes(row)) for row in rows)
        table(("Profile", "Matched", "In order", "Failed", "Waiting", "Held", "Notes"), cells)
    else:
        line("No profiles. `nsdash manifests --starter-profiles` prints a set to start with.")


def archives(
    only: Annotated[str, typer.Option("--state", help="Such as orphan or missing.", show_default=False)] = "",
    form: Output = Format.TABLE,
) -> None:
    """List archives and the Packages that refer to them. nsdash deletes none."""
    head, rows = request("GET", "/archives", limit=1), list(every("/archives", state=only.lower()))
    if not head["checked_at"]:
        output.warn(head["problem"] or "Set NSDASH_STORAGESVC_URL on the server to find missing and orphaned archives.")
    if form == Format.JSON:
        output.dump(head | {"count": len(rows), "items": rows})
    elif rows:
        cells = ((r["id"], state(r["state"]), output.age(r["first_seen"]), ", ".join(r["packages"])) for r in rows)
        table(("Archive", "State", "Known for", "Packages"), cells)
    else:
        line("No archives.")


def _show_many(rows: list[Json]) -> None:
    columns = {
        "Name": [row["name"] for row in rows],
        "Phase": [state(row["phase"]) for row in rows],
        "Health": [state(row["health"]) for row in rows],
        "Served": [row["served"] for row in rows],
        "Since": [output.age(row["phase_since"]) for row in rows],
        "Owner": [row["owner"] or "-" for row in rows],
        "Notes": [_notes(row) for row in rows],
    }
    if set(columns["Owner"]) == {"-"}:
        del columns["Owner"]
    table(list(columns), zip(*columns.values(), strict=True))
    line()


def _show_one(record: Json) -> None:
    line(
        record["name"],
        "",
        state(record["phase"]),
        f"for {output.age(record['phase_since'])}",
        " health",
        state(record["health"]),
        " served",
        state(record["served"]),
        *([f" owner {record['owner']}"] if record["owner"] else []),
    )
    for text in waits_for(record):
        line(text)
    _show_silences(record["silences"])
    if record["left_for_pods"]:
        line(f"Pods may still run there, so these stay until the last has ended: {', '.join(record['left_for_pods'])}.")
    if record["components"]:
        line()
        at_work = [each for each in record["components"] if not each["idle"]]
        table(("Component", "State", "Detail"), ((c["name"], state(c["verdict"]), c["message"]) for c in at_work))
        if idle := [each["name"] for each in record["components"] if each["idle"]]:
            line(f"Ready, with nothing to do here: {', '.join(idle)}.")
    if record["functions"]:
        line()
        cells = ((f["name"], f["executor"], state(f["state"]), f["address"], f["message"]) for f in record["functions"])
        table(("Function", "Executor", "State", "Address", "Detail"), cells)
    if triggers := record["triggers"]:
        line()
        rows = ((f"{t['kind']}/{t['name']}", t["function"], state(t["state"]), t["message"]) for t in triggers)
        table(("Trigger", "Function", "State", "Detail"), rows)
    if applied := record["profiles"]:
        line()
        named = ((p["name"], state(p["state"]), ", ".join(each["object"] for each in p["objects"])) for p in applied)
        table(("Profile", "State", "Objects"), named)
    if record["findings"] or record["ignored"]:
        line()
    output.findings(record["findings"])
    for each in record["ignored"]:
        output.problem(state("ignored", "Ignored"), f"{each['reason']} on {each['object']}", each["message"], "")
    output.unchecked(record)


def _show_silences(silences: list[Json]) -> None:
    for each in silences:
        what = f"{each['finding'] or 'everything'} in {each['namespace'] or 'all namespaces'}"
        until = output.time_of(each["until"])
        line(state("silenced", "Silenced:"), f"{what}, by {each['by']} until {until}. {each['reason']}")


def waits_for(record: Json) -> list[str]:
    pause, hold = record["pause"], record["hold"]
    texts = [f"Paused by {pause['by']}. {pause['reason']}"] if pause else []
    if hold:
        return [*texts, f"Held, {hold['reason']}: {hold['message']}"]
    return [*texts, f"Removal starts at {record['remove_at']}."] if record["remove_at"] else texts


def _profile_notes(row: Json) -> str:
    notes = [*(["deleted"] if row["deleted"] else []), *row["problems"]]
    return "; ".join([*notes, f"fails in {', '.join(row['failing'])}"] if row["failing"] else notes)


def _notes(row: Json) -> str:
    return ", ".join(
        [*(["paused"] if row["pause"] else []), *([row["hold"]["reason"]] if row["hold"] else []), *row["reasons"]]
    )
