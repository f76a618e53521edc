"""Client commands that ask for something."""

import sys
import time
from typing import Annotated, Any

import typer

from controller.basics.text import counted, some
from nsdash.cli import output
from nsdash.cli.connection import FAILED, CommandError, every, request
from nsdash.cli.options import complete_name, namespace_name, seconds
from nsdash.cli.output import Format, Output, line

POLL = 0.25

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
    """Have every component look again and prove its access."""
    if [bool(names), failed, everything].count(True) != 1:
        raise typer.BadParameter("give names, or --failed, or --all")
    answer = request("POST", "/resync", {"phase": "failed"} if failed else _selection(names, everything))
    if sys.stdout.isatty() if wait is None else wait:
        _follow(answer["generations"], timeout)
        _report(answer, form, "Resynced")
    else:
        _report(answer, form, "Resync requested for")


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
    _report(
        request("POST", "/pause", _selection(names, everything) | {"reason": reason, "expires_in": duration}),
        form,
        "Paused",
    )


def resume(
    names: Names = None,
    everything: Annotated[bool, typer.Option("--all", help="End every pause.")] = False,
    form: Output = Format.TABLE,
) -> None:
    """End a pause."""
    _report(request("POST", "/resume", _selection(names, everything)), form, "Resumed")
    if request("GET", "/summary")["controller"]["pause"]:
        output.warn("All of nsdash is still paused. `nsdash resume --all` ends that.")


def release(
    names: Names = None,
    everything: Annotated[bool, typer.Option("--all", help="Every held removal.")] = False,
    form: Output = Format.TABLE,
) -> None:
    """Let leaving namespaces be removed now, whatever holds them."""
    answer = request("POST", "/release", _selection(names, everything))
    _report(answer, form, "Released")
    if passed_over := sorted(set(names or ()) - set(answer["generations"])):
        output.warn(f"Not leaving, or released already: {some(passed_over)}.")


def _selection(names: list[str] | None, everything: bool) -> dict[str, Any]:
    if bool(names) == everything:
        raise typer.BadParameter("give names, or --all")
    return {"all": True} if everything else {"names": names}


def _report(answer: dict[str, Any], form: Format, done: str) -> None:
    output.dump(answer) if form == Format.JSON else line(f"{done} {counted(answer['count'], 'namespace')}.")


def _follow(generations: dict[str, int], timeout: float) -> None:
    deadline = time.monotonic() + timeout
    with output.progress("Resyncing", len(generations)) as advance:
        while True:
            behind = every("/namespaces", behind=True)
            left = [row["name"] for row in behind if row["observed_generation"] < generations.get(row["name"], 0)]
            advance(len(generations) - len(left))
            if not left:
                return
            if time.monotonic() > deadline:
                raise CommandError(f"Timed out. Still to be resynced: {some(left)}.", FAILED)
            time.sleep(POLL + len(left) / 2000)
