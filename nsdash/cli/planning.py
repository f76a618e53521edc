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
ROUTES_SHOWN = 20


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
        if form == Format.JSON:
            return output.dump(preview)
        show_offboarding(preview)
        return _show_steps(preview["steps"])
    rows = list(every("/plan"))
    if form == Format.JSON:
        output.dump({"count": len(rows), "items": rows})
    elif rows:
        cells = (
            (r["namespace"], r["action"], r["object"], r["object_namespace"], r["blocked_by"], r["detail"])
            for r in rows
        )
        table(("Tenant", "Action", "Object", "In", "Blocked by", "Detail"), cells)
    else:
        line("Nothing to change.")


def show_offboarding(preview: Json) -> None:
    name, changes = preview["namespace"], preview["changes"]
    line(f"Offboarding {name}")
    if preview["held"]:
        line(state("warning", "Removing the label is not enough."), preview["held"])
    _show_routes(preview)
    _section("Deleted", [_change(each, name) for each in changes if each["action"] != "keep"] or ["Nothing."])
    kept = [_change(each, name) for each in changes if each["action"] == "keep"]
    _section("Stays, unless you delete it", [*kept, *preview["stays"]])
    _section("Keeps running, unless you stop it", preview["keeps_running"] or ["Nothing."])


def _show_routes(preview: Json) -> None:
    routes, total = preview["routes"], preview["routes_total"]
    if not total:
        return _section("URLs that stop", ["None."])
    # Hundreds of harmless URLs would scroll the inherited ones off the screen.
    shown = routes[: max(ROUTES_SHOWN, preview["routes_inherited"] + preview["routes_not_compared"])]
    lines = [f"{','.join(r['methods'])} {r['host']}{r['path']}  {r['then']}" for r in shown]
    if total > len(shown):
        lines.append(f"Nobody inherits the other {total - len(shown):,}. `-o json` lists up to 1,000.")
    _section(f"URLs that stop ({total:,})", [preview["routes_summary"], *lines, preview["routes_stop"]])


def _show_steps(steps: list[Json]) -> None:
    line("\nTo finish the job, in this order:")
    for number, step in enumerate(steps, 1):
        line(f"  {number}. {step['advice']}{':' if step['command'] else ''}")
        if step["command"]:
            line(f"     {step['command']}")


def _change(change: Json, tenant: str) -> str:
    where = f" in {change['object_namespace']}" if change["object_namespace"] not in ("", tenant) else ""
    return f"{change['object']}{where}" + (f" ({change['detail']})" if change["detail"] else "")


def _section(heading: str, lines: list[str]) -> None:
    line(f"\n{heading}:")
    for text in lines:
        line(f"  {text}")


def fission_values(
    check: Annotated[bool, typer.Option("--check", help="Print how Fission differs, and exit 1 if it does.")] = False,
    without: Annotated[
        str | None, namespace_option(help="Leave out this namespace, which you are offboarding.")
    ] = None,
    form: Output = Format.TABLE,
) -> None:
    """Print the Helm values that make static Fission serve every managed namespace."""
    answer = request("GET", "/fission-values")
    if answer["stale"]:  # A list that lacks a tenant would take it out of Fission.
        raise CommandError("nsdash is stale, so its list may be incomplete. `nsdash status` says why.", UNREACHABLE)
    if without:
        answer = _leave_out(answer, without)
    if not answer["found"] and not check:
        output.warn("Fission was not found. If it is installed, this lacks what it lists and nsdash does not manage.")
    if answer["found"] and answer["mode"] != Mode.STATIC and not without:
        output.warn(f"Fission runs in {answer['mode']} mode, so it also serves tenants that are not on this list.")
    for each in (each for each in answer["takes"] if each["namespace"] != without):
        output.warn(f"Warning: once Fission serves {each['namespace']}, its {each['object']} on {each['message']}")
    if form == Format.JSON:
        output.dump(answer | {LISTED: answer["namespaces"]})
    elif check:
        _show_differences(answer)
    else:
        _print_values(answer)
    if check and (answer["missing"] or answer["extra"] or not answer["found"]):
        raise typer.Exit(FAILED)


def _leave_out(answer: Json, name: str) -> Json:
    """The server keeps a tenant in the list during its grace period, since the label may come back."""
    is_listed = name in answer["namespaces"] and name not in answer["missing"]
    lists = {key: [each for each in answer[key] if each != name] for key in ("namespaces", "missing", "unmanaged")}
    return answer | lists | {"extra": sorted([*answer["extra"], name]) if is_listed else answer["extra"]}


def _print_values(answer: Json) -> None:
    print(f"{LISTED}:" if answer["namespaces"] else f"{LISTED}: []")
    for name in answer["namespaces"]:
        # Quoted, since YAML would not take `no` or `123` for a name.
        print(f"- {json.dumps(name)}" + ("  # Not managed by nsdash." if name in answer["unmanaged"] else ""))
    if answer["extra"]:
        output.warn(f"Fission lists these now, and this list leaves them out: {short_list(answer['extra'], 20)}.")


def _show_differences(answer: Json) -> None:
    if not answer["found"]:
        line(state("error", "Fission was not found."))
    for name in answer["missing"]:
        line(state("error", "Missing"), name)
    for name in answer["extra"]:
        line(state("error", "No longer wanted"), name)
    if answer["found"] and not (answer["missing"] or answer["extra"]):
        line(state("ok", "Fission's list is as it should be."))
