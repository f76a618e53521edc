"""The command `wait`."""

import time
from typing import Annotated

import typer

from controller.basics.text import listed, short_list
from nsdash.cli import output
from nsdash.cli.connection import FAILED, UNREACHABLE, CommandError, Json, every, request
from nsdash.cli.control import POLL_SECONDS, Timeout
from nsdash.cli.options import complete_name, namespace_name
from nsdash.cli.output import Format, Output, line
from nsdash.cli.reports import waits_for

MAX_OUTAGE_SECONDS = 30  # Long enough for another worker to take over.
GOALS = ("active", "served", "healthy", "removed")


def wait(
    name: Annotated[str, typer.Argument(parser=namespace_name, autocompletion=complete_name, metavar="NAME")],
    timeout: Timeout = 60,
    wanted: Annotated[
        list[str] | None,
        typer.Option(
            "--for",
            metavar="served,healthy|removed",
            help="Also wait until Fission serves it, or all in it works. Or wait until it is offboarded instead.",
        ),
    ] = None,
    form: Output = Format.TABLE,
) -> None:
    """Wait until a namespace is active, up to date and not unserved. It need not exist yet.

    Exits 0 when it is, 1 on time-out, 2 on wrong usage, and 3 if nsdash is unreachable or stale.
    """
    goals = _goals(wanted or [])
    fresh_at = time.monotonic()
    deadline = fresh_at + timeout
    with output.progress(f"Waiting for {name}", None):
        while True:
            try:
                record = _fresh_removal(name) if "removed" in goals else _fresh_record(name)
                fresh_at = time.monotonic()
                if not _blockers(name, record, goals) or fresh_at >= deadline:
                    break
            except CommandError as error:
                if (
                    error.exit_code != UNREACHABLE
                    or error.status == 401
                    or time.monotonic() >= min(deadline, fresh_at + MAX_OUTAGE_SECONDS)
                ):
                    raise
            time.sleep(POLL_SECONDS)
    blockers = _blockers(name, record, goals)
    if form == Format.JSON:
        output.dump((record or {"name": name}) | {"ready": not blockers, "blockers": blockers})
    else:
        done = f"{name} is {listed(goals)}."
        line("\n".join([f"Timed out after {timeout:g} s.", *blockers]) if blockers else done)
    if blockers:
        raise typer.Exit(FAILED)
    if record and record.get("left_for_pods"):
        output.warn(f"Pods may still run there, so these stay for now: {short_list(record['left_for_pods'])}.")
    if record and record["health"] == "error":
        output.warn(f"{name} has errors, which `nsdash status {name}` explains: {short_list(record['reasons'])}.")
    if record and "healthy" in goals and record["unchecked"]:
        output.warn(f"Not checked: {short_list([each['what'] for each in record['unchecked']])}.")


def _record(name: str) -> Json | None:
    try:
        return dict(request("GET", f"/namespaces/{name}"))
    except CommandError as error:
        if error.status != 404:
            raise
        return None


def _fresh_summary() -> Json:
    summary: Json = request("GET", "/summary")
    if summary["controller"]["stale"]:
        raise CommandError(f"nsdash is stale: {summary['controller']['reason']}", UNREACHABLE)
    return summary


def _fresh_removal(name: str) -> Json | None:
    """The tenant's record, even if it was deleted and a namespace with no label now has its name."""
    record = _record(name)
    if record is None or record["stale"]:
        _fresh_summary()
    if record:
        return record
    for phase in ("terminating", "removing", "removed"):
        if earlier := [row for row in every("/namespaces", q=name, phase=phase) if row["name"] == name]:
            return earlier[-1]
    return None


def _fresh_record(name: str) -> Json | None:
    record = _record(name)
    if record and not record["stale"] and not record["gone"]:
        return record
    summary = _fresh_summary()
    if record and record["gone"] and summary["scope"] == "namespaces":
        raise CommandError(
            f"This token is for an earlier namespace named {name}, which was deleted. It does not cover a new one of "
            "that name. Ask for a token made with --owner, which covers all of a team's namespaces.",
            FAILED,
        )
    return record


def _blockers(name: str, record: Json | None, goals: list[str]) -> list[str]:
    """Why the namespace is not ready yet, as lines to print. The list is empty once it is ready."""
    if "removed" in goals:
        return _removal_blockers(name, record)
    if record is None:
        return [f"nsdash has no record of {name}. Does it exist, and have the label?"]
    if record["gone"]:
        return [f"The last {name} that nsdash shows you was deleted. Does a new one exist, and have its labels?"]
    current = record["observed_generation"] >= record["generation"] and not record["stale"]
    if record["phase"] == "active" and current and record["served"] != "no":
        return _unmet(name, record, goals)
    return [
        f"{name} is {record['phase']}{'' if current else ', and has changes still to be checked'}.",
        *waits_for(record),
        *(
            f"{c['name']} is {c['state']}: {c['reason']} {c['message']}".rstrip(": ")
            for c in record["components"]
            if c["state"] != "ready" or c["running"]
        ),
        *(_in_words(each) for each in record["findings"] if each["component"] in ("fission", "tenancy")),
    ]


def _removal_blockers(name: str, record: Json | None) -> list[str]:
    if record is None:  # A misspelt name must not pass for a finished offboarding.
        return [f"nsdash has no record of {name}. Was it ever a tenant?"]
    if record["phase"] == "removed":
        return []
    blockers = [f"{name} is {record['phase']}.", *waits_for(record)]
    if record["phase"] in ("removing", "terminating"):
        failed = [each for each in record.get("components", ()) if each["state"] == "failed"]
        blockers += [f"{each['name']} failed: {each['reason']} {each['message']}" for each in failed]
        return [*blockers, *map(_in_words, record.get("findings", ()))]
    return [*blockers, f"`nsdash plan --offboard {name}` lists what is left to do."]


def _unmet(name: str, record: Json, goals: list[str]) -> list[str]:
    unmet = []
    if "served" in goals and record["served"] != "yes":
        unmet.append(f"Whether Fission serves {name} is {record['served']}.")
        unmet += [_in_words(each) for each in record["findings"] if each["component"] == "tenancy"]
    if "healthy" in goals and record["health"] != "ok":
        unmet.append(f"The health of {name} is {record['health']}.")
        unmet += map(_in_words, record["findings"])
    elif "healthy" in goals:
        # Health stays ok while something starts, which may yet fail.
        # With that health, a function is broken only by a finding that is ignored.
        settled = ("serving", "idle", *(["broken"] if record["ignored"] else []))
        unsettled = [each for each in record["functions"] if each["state"] not in settled]
        unmet += [f"Function {each['name']} is {each['state']}. {each['message']}" for each in unsettled]
        starting = [each for each in record["triggers"] if each["state"] == "starting"]
        unmet += [f"{each['kind']} {each['name']} is starting. {each['message']}" for each in starting]
    # After a `helm upgrade`, Fission's Deployments list a new namespace some time before its pods know of it.
    if "served" in goals or "healthy" in goals:
        unmet += [f"Fission's {service} is restarting." for service in record["waits_for_fission"]]
    return list(dict.fromkeys(unmet))


def _in_words(finding: Json) -> str:
    return f"{finding['reason']}: {finding['message']}\nFix: {finding['fix']}"


def _goals(given: list[str]) -> list[str]:
    goals = [word.strip().lower() for each in given for word in each.split(",")]
    if unknown := [goal for goal in goals if goal not in GOALS]:
        raise typer.BadParameter(f"{unknown[0]!r} is not one of {', '.join(GOALS)}", param_hint="--for")
    if "removed" in goals:
        if set(goals) != {"removed"}:
            raise typer.BadParameter("removed cannot be combined with another goal", param_hint="--for")
        return ["removed"]
    return list(dict.fromkeys(["active", *goals]))
