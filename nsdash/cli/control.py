"""The commands `resync`, `pause`, `resume` and `release`."""

import sys
import time
from collections import defaultdict
from contextlib import redirect_stdout
from typing import Annotated

import typer

from controller.basics.text import one_line, pluralize
from nsdash.cli import output
from nsdash.cli.connection import FAILED, CommandError, Json, request
from nsdash.cli.options import complete_name, namespace_name, seconds
from nsdash.cli.output import Format, Output, line
from nsdash.cli.planning import show_offboarding

POLL_SECONDS = 0.25
MAX_IN_FULL = 5  # More namespaces than this are previewed together, so that the list can still be read.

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
    answer = request("POST", "/resync", {"phase": "failed"} if failed else selection(names, everything))
    if sys.stdout.isatty() if wait is None else wait:
        fail_if(_follow(answer, form, timeout).get("failed"))
    else:
        report(answer, form)
    fail_if(answer["refused"])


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
    answer = request("POST", "/pause", selection(names, everything) | {"reason": reason, "expires_in": duration})
    report(answer, form)
    fail_if(answer["refused"])


def resume(
    names: Names = None,
    everything: Annotated[bool, typer.Option("--all", help="End every pause.")] = False,
    only_global: Annotated[
        bool, typer.Option("--global", help="End only the pause of all of nsdash. Namespaces' own pauses stay.")
    ] = False,
    form: Output = Format.TABLE,
) -> None:
    """End a pause. Exits 1 if a named namespace is still covered by the pause of all of nsdash."""
    if [bool(names), everything, only_global].count(True) != 1:
        raise typer.BadParameter("give names, or --all, or --global")
    if only_global:
        answer = request("POST", "/resume/global")
    else:
        answer = request("POST", "/resume", selection(names, everything))
    report(answer, form)
    if answer["refused"] and request("GET", "/summary")["controller"]["pause"]:
        output.warn("`nsdash resume --global` ends the pause of all of nsdash.")
    fail_if(answer["refused"])


def release(
    names: Names = None,
    everything: Annotated[bool, typer.Option("--all", help="Every namespace that has a hold.")] = False,
    reason: Annotated[str, typer.Option(help="Kept in the history.", show_default=False)] = "",
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask, even in a terminal.")] = False,
    wait: Annotated[bool, typer.Option("--wait", help="Follow it to the end, and exit 1 if any stays.")] = False,
    timeout: Timeout = 600,
    form: Output = Format.TABLE,
) -> None:
    """Let what is held, or in its grace period, go ahead now. Shows all that it will do, and asks in a terminal."""
    preview = request("POST", "/release/preview", selection(names, everything))
    must_ask = not yes and sys.stdin is not None and sys.stdin.isatty()
    if preview["items"] and (must_ask or form == Format.TABLE):
        with redirect_stdout(sys.stderr):  # Standard output is kept for the result, which scripts read.
            _show(preview)
    if preview["items"] and must_ask:
        _ask(preview)
    answer = _release_exactly(preview, reason)
    if wait:
        outcome = _follow(answer, form, timeout)
        left_alone = set(answer["skipped"].values()) - {"already removed"}
        fail_if(outcome.get("failed") or outcome.get("blocked") or left_alone)
    else:
        report(answer, form)
    fail_if(answer["refused"])


def _show(preview: Json) -> None:
    items = preview["items"]
    if len(items) > MAX_IN_FULL:
        _show_together(items)
    else:
        for item in items:
            _show_in_full(item)
    for note in filter(None, (preview["message"], preview["caveat"])):
        line(output.state("warning", note))


def _show_in_full(item: Json) -> None:
    line(_heading(item))
    for hold in item["holds"]:
        line(f"  {_hold(hold)}")
    line()
    if offboarding := _offboarding_of(item):
        show_offboarding(offboarding | {"held": ""})
    else:
        for change in item["changes"]:
            line(f"  {_change(change)}")
    line()


def _offboarding_of(item: Json) -> Json | None:
    """The full preview of a leaving namespace, which adds what keeps running and who gets each URL.

    None if the namespace is not leaving, or if the server refuses because it is busy or the tenant has gone.
    """
    if item["phase"] != "leaving":
        return None
    try:
        return dict(request("GET", f"/namespaces/{item['name']}/offboarding"))
    except CommandError as error:
        output.warn(f"What keeps running in {item['name']}, and who gets its URLs, is not shown. {error}")
        return None


def _show_together(items: list[Json]) -> None:
    """A line for each namespace. Then each hold and each change once, under the namespaces that have it."""
    line("\n".join(map(_heading, items)))
    names_by_fact: defaultdict[str, list[str]] = defaultdict(list)
    for item in items:
        changes = (_change(change, own_name="<namespace>") for change in item["changes"])
        for fact in dict.fromkeys([*map(_hold, item["holds"]), *changes]):
            names_by_fact[fact].append(item["name"])
    facts_by_names: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
    for fact, names in names_by_fact.items():
        facts_by_names[tuple(names)].append(fact)
    # The most widely shared come last, next to the question.
    for group in sorted(facts_by_names, key=len):
        where = f"all {len(items):,}" if len(group) == len(items) else ", ".join(group)
        line("\n  ".join([f"\nIn {where}:", *facts_by_names[group]]))
    line()
    if any(item["phase"] == "leaving" for item in items):
        line("`nsdash plan --offboard NAME` shows what keeps running in one that leaves, and who gets its URLs.")


def _heading(item: Json) -> str:
    owner = f" of {item['owner']}" if item["owner"] else ""
    reasons = ", ".join(hold["reason"] for hold in item["holds"])
    why = f"held by {reasons}" if reasons else "in its grace period"
    pause = f" It waits for the pause by {item['pause']['by']} to end." if item["pause"] else ""
    then = item["breaks"] if item["phase"] == "leaving" else "It stays a tenant."
    return one_line(f"{item['name']}{owner} is {item['phase']}, and {why}. {then}{pause}")


def _hold(hold: Json) -> str:
    return one_line(f"{hold['reason']}: {hold['message']}")


def _change(change: Json, own_name: str = "") -> str:
    """With `own_name`, an object that is named after its tenant reads the same for every tenant."""
    kind, _, name = change["object"].partition("/")
    if own_name and name == change["namespace"]:
        name = own_name
    where = "" if change["object_namespace"] in ("", change["namespace"]) else f" in {change['object_namespace']}"
    detail = f" ({change['detail']})" if change["detail"] else ""
    return one_line(f"{change['action']} {kind}/{name}{where}{detail}")


def _ask(preview: Json) -> None:
    """Ask for confirmation, and end the command unless the answer is yes."""
    items = preview["items"]
    what = items[0]["name"] if len(items) == 1 else f"these {len(items):,} namespaces"
    if not output.confirm(f"Release {what} on {preview['cluster']}?"):
        raise CommandError("Nothing was released.", FAILED)


def _release_exactly(preview: Json, reason: str) -> Json:
    """Only the previewed namespaces are sent. The answer also covers those that the preview left alone."""
    uids = [item["uid"] for item in preview["items"]]
    answer: Json = request("POST", "/release", {"uids": uids, "confirmed_at": preview["at"], "reason": reason})
    if preview["skipped"]:
        answer["message"] = f"{answer['message'] if uids else 'Nothing was released.'} {preview['message']}"
    return answer | {
        "skipped": preview["skipped"] | answer["skipped"],
        "refused": preview["refused"] or answer["refused"],
        "preview": preview["items"],
    }


def selection(names: list[str] | None, everything: bool) -> Json:
    if bool(names) == everything:
        raise typer.BadParameter("give names, or --all")
    return {"all": True} if everything else {"names": names}


def report(answer: Json, form: Format) -> None:
    if form == Format.JSON:
        output.dump(answer)
    else:
        line(answer["message"])
        output.cluster(answer["cluster"])


def fail_if(condition: object) -> None:
    if condition:
        raise typer.Exit(FAILED)


def _follow(answer: Json, form: Format, timeout: float) -> Json:
    """Wait for the action's outcome, print it and return it. The outcome is empty if no namespace was acted on."""
    if not answer["count"]:
        report(answer, form)
        return {}
    deadline = time.monotonic() + timeout
    with output.progress("Waiting for the outcome", answer["count"]) as advance:
        while (outcome := request("GET", f"/receipts/{answer['receipt']}"))["waiting"] and time.monotonic() < deadline:
            advance(outcome["total"] - outcome["waiting"])
            time.sleep(POLL_SECONDS + outcome["total"] / 4000)
    if form == Format.JSON:
        output.dump(answer | {"outcome": outcome})
    else:
        line(outcome["message"])
        for each in outcome["problems"]:
            output.problem(output.state(each["outcome"]), each["name"], each["message"], "")
        for name, why in answer["skipped"].items():
            output.warn(f"Left alone ({why}): {name}.")
        output.cluster(answer["cluster"])
    if outcome["waiting"]:
        raise CommandError(f"Timed out, with {pluralize(outcome['waiting'], 'namespace')} still waiting.", FAILED)
    return dict(outcome)
