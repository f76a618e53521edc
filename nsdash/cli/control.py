"""Client commands that ask for something."""

import sys
import time
from contextlib import redirect_stdout, suppress
from typing import Annotated, Any

import typer

from controller.basics.text import counted
from nsdash.cli import output
from nsdash.cli.connection import FAILED, CommandError, every, request
from nsdash.cli.options import complete_name, namespace_name, seconds
from nsdash.cli.output import Format, Output, line
from nsdash.cli.planning import show_offboarding

POLL = 0.25
MOST_PREVIEWS = 5

Names = Annotated[
    list[str] | None, typer.Argument(parser=namespace_name, autocompletion=complete_name, metavar="NAME...")
]
Timeout = Annotated[float, typer.Option(parser=seconds, metavar="SECONDS", help="Such as 90 or 5m.")]


def resync(
    names: Names = None,
    failed: Annotated[bool, typer.Option("--failed", help="Every failed namespace.")] = False,
    everything: Annotated[bool, typer.Option("--all", help="Every namespace.")] = False,
    wait: Annotated[
        bool | None, typer.Option(help="Follow it to the end. The default in a terminal.", show_default=False)
    ] = None,
    timeout: Timeout = 600,
    form: Output = Format.TABLE,
) -> None:
    """Have every component look again and prove its access. When it is followed, exits 1 if any failed."""
    if [bool(names), failed, everything].count(True) != 1:
        raise typer.BadParameter("give names, or --failed, or --all")
    answer = request("POST", "/resync", {"phase": "failed"} if failed else _selection(names, everything))
    if sys.stdout.isatty() if wait is None else wait:
        outcome = _follow(answer, form, timeout)
        if outcome.get("failed") or answer.get("skipped"):
            raise typer.Exit(FAILED)
    else:
        _report(answer, form)


def pause(
    names: Names = None,
    everything: Annotated[bool, typer.Option("--all", help="All of nsdash, new namespaces included.")] = False,
    reason: Annotated[
        str, typer.Option(help="Shown with the pause, and kept in the history.", show_default=False)
    ] = "",
    duration: Annotated[
        float | None, typer.Option("--for", parser=seconds, metavar="DURATION", help="Resume by itself after this.")
    ] = None,
    form: Output = Format.TABLE,
) -> None:
    """Stop cluster writes and removal. Judging goes on, so drift stays visible."""
    _report(request("POST", "/pause", _selection(names, everything) | {"reason": reason, "expires_in": duration}), form)


def resume(
    names: Names = None,
    everything: Annotated[bool, typer.Option("--all", help="End every pause.")] = False,
    form: Output = Format.TABLE,
) -> None:
    """End a pause."""
    _report(request("POST", "/resume", _selection(names, everything)), form)
    if request("GET", "/summary")["controller"]["pause"]:
        output.warn("`nsdash resume --all` ends the pause of all of nsdash.")


def release(
    names: Names = None,
    everything: Annotated[bool, typer.Option("--all", help="Every held removal.")] = False,
    reason: Annotated[str, typer.Option(help="Kept in the history.", show_default=False)] = "",
    wait: Annotated[bool, typer.Option("--wait", help="Follow it to the end, and exit 1 if any stays.")] = False,
    timeout: Timeout = 600,
    form: Output = Format.TABLE,
) -> None:
    """Let leaving namespaces be removed now, whatever holds them."""
    selection = _selection(names, everything)
    if form == Format.TABLE:
        _preview(names)
    answer = request("POST", "/release", selection | ({"reason": reason} if reason else {}))
    if wait:
        outcome = _follow(answer, form, timeout)
        left_alone = set(answer.get("skipped", {}).values()) - {"already removed"}
        if outcome.get("failed") or outcome.get("blocked") or left_alone:
            raise typer.Exit(FAILED)
    else:
        _report(answer, form)


def _preview(names: list[str] | None) -> None:
    """On standard error, since scripts read the rest. A refusal is left for the release itself to report."""
    with suppress(CommandError), redirect_stdout(sys.stderr):
        if not names:
            names = [row["name"] for row in every("/namespaces", phase="leaving", hold="any")]
        for name in names[:MOST_PREVIEWS]:
            preview = request("GET", f"/namespaces/{name}/offboarding")
            if preview["phase"] == "leaving":
                show_offboarding(preview | {"held": ""})
                line()
        if len(names) > MOST_PREVIEWS:
            line(f"The other {len(names) - MOST_PREVIEWS:,} are not previewed.")


def _selection(names: list[str] | None, everything: bool) -> dict[str, Any]:
    if bool(names) == everything:
        raise typer.BadParameter("give names, or --all")
    return {"all": True} if everything else {"names": names}


def _report(answer: dict[str, Any], form: Format) -> None:
    if form == Format.JSON:
        output.dump(answer)
    else:  # An older server gives no message.
        line(answer.get("message") or f"Accepted for {counted(answer['count'], 'namespace')}.")


def _follow(answer: dict[str, Any], form: Format, timeout: float) -> dict[str, Any]:
    """Wait for the outcome, report it and return it. It is empty if the action touched nothing."""
    if not answer["count"]:
        _report(answer, form)
        return {}
    if "receipt" not in answer:
        raise CommandError("It was accepted, but this server is too old to say how it ends.", FAILED)
    deadline = time.monotonic() + timeout
    with output.progress("Waiting for the outcome", answer["count"]) as advance:
        while (outcome := request("GET", f"/receipts/{answer['receipt']}"))["waiting"] and time.monotonic() < deadline:
            advance(outcome["total"] - outcome["waiting"])
            time.sleep(POLL + outcome["total"] / 4000)
    if form == Format.JSON:
        output.dump(answer | {"outcome": outcome})
    else:
        line(outcome["message"])
        for each in outcome["problems"]:
            output.problem(output.state(each["outcome"]), each["name"], each["message"], "")
        for name, why in answer["skipped"].items():
            output.warn(f"Left alone ({why}): {name}.")
    if outcome["waiting"]:
        raise CommandError(f"Timed out, with {counted(outcome['waiting'], 'namespace')} still waiting.", FAILED)
    return dict(outcome)
