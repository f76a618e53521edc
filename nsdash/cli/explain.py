"""The command `explain`."""

from typing import Annotated

import typer

from nsdash.cli import output
from nsdash.cli.connection import FAILED, Json, request
from nsdash.cli.options import namespace_option
from nsdash.cli.output import Format, Output, line, state, table
from nsdash.text.pasted_requests import read_request


def explain(
    url: Annotated[str, typer.Argument(help="A URL, a path or a quoted curl line. With -n, KIND/NAME.")],
    method: Annotated[str | None, typer.Option("--method", "-X", help="By default GET.", show_default=False)] = None,
    namespace: Annotated[
        str | None,
        namespace_option("--namespace", "-n", help="Explain a function or trigger there, such as timetrigger/nightly."),
    ] = None,
    form: Output = Format.TABLE,
) -> None:
    """Say why a request to Fission's router, or a function or trigger, would fail. Exits 1 if it would."""
    if namespace:
        answer = request("GET", "/explain", object=url, namespace=namespace)
    else:
        try:
            typed = read_request(url)
        except ValueError as error:
            raise typer.BadParameter(str(error)) from None
        answer = request("GET", "/explain", method=method or typed.method or "GET", host=typed.host, path=typed.path)
    if answer["stale"]:
        reason = request("GET", "/summary")["controller"]["reason"]
        output.warn(f"Stale: this is the last state that nsdash saw. {reason}".rstrip())
    output.dump(answer) if form == Format.JSON else _show(answer)
    if answer["broken"]:
        raise typer.Exit(FAILED)


def _show(answer: Json) -> None:
    checks = answer["checks"]
    table(("Link", "Detail"), ((state(_word(check), check["name"]), check["message"]) for check in checks))
    if broken := next((check for check in checks if not check["ok"]), None):
        line(f"\nThe first broken link is {broken['name']}.\nFix: {broken['fix']}")
    elif unchecked := [check["name"] for check in checks if not check["verified"]]:
        line(f"\nNo link is known to be broken. Not checked: {', '.join(unchecked)}.")
    if not broken and checks and checks[-1]["name"] == "traffic":
        line(checks[-1]["fix"])
    for miss in answer["near_misses"]:
        if not any(miss["message"] in check["message"] for check in checks):
            output.problem(state("warning", "Near miss"), "", miss["message"], miss["fix"])


def _word(check: Json) -> str:
    if not check["ok"]:
        return "error"
    return "ok" if check["verified"] else "unknown"
