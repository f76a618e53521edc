"""The commands `silence`, `unsilence` and `silences`."""

from typing import Annotated

import typer

from nsdash.cli import output
from nsdash.cli.connection import Json, every, request
from nsdash.cli.control import Names, fail_if, report, selection
from nsdash.cli.options import seconds
from nsdash.cli.output import Format, Output, line, table

FindingOption = Annotated[
    str, typer.Option(metavar="REASON", help="Only this reason, such as FunctionNotFound.", show_default=False)
]


def silence(
    duration: Annotated[float, typer.Option("--for", parser=seconds, metavar="DURATION", help="Such as 2h.")],
    reason: Annotated[str, typer.Option(help="Shown with the silence, and kept in the history.")],
    names: Names = None,
    everything: Annotated[bool, typer.Option("--all", help="Every namespace, and Fission itself.")] = False,
    finding: FindingOption = "",
    form: Output = Format.TABLE,
) -> None:
    """Stop messages and alerts for a while. Health does not change, and what is still wrong then is announced."""
    terms = {"finding": finding, "reason": reason, "expires_in": duration}
    answer = request("POST", "/silence", selection(names, everything) | terms)
    report(answer, form)
    fail_if(answer["refused"])


def unsilence(
    names: Names = None,
    everything: Annotated[bool, typer.Option("--all", help="End every silence.")] = False,
    finding: FindingOption = "",
    form: Output = Format.TABLE,
) -> None:
    """End silences before they expire."""
    report(request("POST", "/unsilence", selection(names, everything) | {"finding": finding}), form)


def silences(form: Output = Format.TABLE) -> None:
    """List the silences."""
    rows = list(every("/silences"))
    if form == Format.JSON:
        output.dump({"count": len(rows), "items": rows})
    elif rows:
        table(("Namespace", "Finding", "Until", "By", "Reason"), map(_cells, rows))
    else:
        line("No silences.")


def _cells(row: Json) -> list[str]:
    until = output.time_of(row["until"])
    return [row["namespace"] or "(all)", row["finding"] or "(all)", until, row["by"], row["reason"]]
