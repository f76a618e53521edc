"""The commands `plan` and `fission-values`."""

import json
from typing import Annotated

import typer

from controller.basics.text import short_list
from controller.config import Mode
from nsdash.cli import output
from nsdash.cli.connection import FAILED, UNREACHABLE, CommandError, Json, every, request
from nsdash.cli.options import namespace_option
from nsdash.cli.output import Format, Output, line, state, table

LISTED = "additionalFissionNamespaces"


def plan(
    offboard: Annotated[
        str | None,
        namespace_option(help="Show what offboarding this namespace would do."),
    ] = None,
    form: Output = Format.TABLE,
) -> None:
    """Show what nsdash would create, change and delete."""
    if offboard:
        preview = request("GET", f"/namespaces/{offboard}/offboarding")
        if preview["stale"]:
            output.warn("Stale: this is from the last state that nsdash saw.")
        return output.dump(preview) if form == Format.JSON else show_offboarding(preview)
    rows = list(every("/plan"))
    if form == Format.JSON:
        output.dump({"count": len(rows), "items": rows})
    elif rows:
        cells = (
            (r["namespace"], r["action"], r["object"], r["object_namespace"], r["blocked_by"], r["detail"])
            for r in rows
        )
        table(("Tenant", "Action", "Object", "In", "Waits for", "Detail"), cells)
    else:
        line("Nothing to change.")


def show_offboarding(preview: Json) -> None:
    name, changes = preview["namespace"], preview["changes"]
    line(f"Offboarding {name}")
    if preview["held"]:
        line(state("warning", "It would wait."), preview["held"])
    _section("Deleted", [_change(each, name) for each in changes if each["action"] != "keep"] or ["Nothing."])
    _section("Stays", [*(_change(each, name) for each in changes if each["action"] == "keep"), *preview["stays"]])
    _section("Keeps running", preview["keeps_running"] or ["Nothing."])
    routes = [f"{','.join(r['methods'])} {r['host']}{r['path']}  {r['then']}" for r in preview["routes"]]
    _section("URLs that stop", [*routes, preview["routes_stop"]] if routes else ["None."])


def _change(change: Json, tenant: str) -> str:
    where = f" in {change['object_namespace']}" if change["object_namespace"] not in ("", tenant) else ""
    return f"{change['object']}{where}" + (f" ({change['detail']})" if change["detail"] else "")


def _section(heading: str, lines: list[str]) -> None:
    line(f"\n{heading}:")
    for text in lines:
        line(f"  {text}")


def fission_values(
    check: Annotated[bool, typer.Option("--check", help="Print how Fission differs, and exit 1 if it does.")] = False,
    form: Output = Format.TABLE,
) -> None:
    """Print the Helm values that make static Fission serve every managed namespace."""
    answer = request("GET", "/fission-values")
    if answer["stale"]:  # A list that lacks a tenant would take it out of Fission.
        raise CommandError("nsdash is stale, so its list may be incomplete. `nsdash status` says why.", UNREACHABLE)
    if not answer["found"] and not check:
        output.warn("Fission was not found. If it is installed, this lacks what it lists and nsdash does not manage.")
    if answer["found"] and answer["mode"] != Mode.STATIC:
        output.warn(f"Fission runs in {answer['mode']} mode, where it serves tenants that this list lacks.")
    if form == Format.JSON:
        output.dump(answer | {LISTED: answer["namespaces"]})
    elif check:
        _show_differences(answer)
    else:
        _print_values(answer)
    if check and (answer["missing"] or answer["extra"] or not answer["found"]):
        raise typer.Exit(FAILED)


def _print_values(answer: Json) -> None:
    print(f"{LISTED}:" if answer["namespaces"] else f"{LISTED}: []")
    for name in answer["namespaces"]:
        # Quoted, since YAML would not take `no` or `123` for a name.
        print(f"- {json.dumps(name)}" + ("  # Not managed by nsdash." if name in answer["unmanaged"] else ""))
    if answer["extra"]:
        output.warn(f"Fission lists these now, and would stop serving them: {short_list(answer['extra'], 20)}.")


def _show_differences(answer: Json) -> None:
    if not answer["found"]:
        line(state("error", "Fission was not found."))
    for name in answer["missing"]:
        line(state("error", "Missing"), name)
    for name in answer["extra"]:
        line(state("error", "No longer wanted"), name)
    if answer["found"] and not (answer["missing"] or answer["extra"]):
        line(state("ok", "Fission's list is as it should be."))
