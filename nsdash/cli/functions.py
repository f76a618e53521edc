"""The command `functions`."""

from typing import Annotated

import typer

from nsdash.cli import output
from nsdash.cli.connection import Json, every
from nsdash.cli.options import namespace_option
from nsdash.cli.output import Format, Output, line, state, table

_COUNTS = ("requests", "failed", "refused", "cold_starts")
_HEADINGS = ("Namespace", "Name", "Executor", "Environment", "State")
_TRAFFIC_HEADINGS = ("Requests", "Failed", "Refused", "Cold starts", "Mean", "Last request")


def functions(
    namespace: Annotated[str | None, namespace_option("--namespace", "-n", help="Only this namespace's.")] = None,
    text: Annotated[str, typer.Option("--search", "-q", help="Part of NAMESPACE/NAME.", show_default=False)] = "",
    only: Annotated[str, typer.Option("--state", help="Such as broken or idle.", show_default=False)] = "",
    image: Annotated[str, typer.Option(help="Part of the image that it runs.", show_default=False)] = "",
    unused: Annotated[
        str,
        typer.Option(metavar="SPAN", help="Only those with no request for so long, such as 30d.", show_default=False),
    ] = "",
    form: Output = Format.TABLE,
) -> None:
    """List functions, with what their requests got in the last hour."""
    rows = list(every("/functions", namespace=namespace or "", q=text, state=only.lower(), image=image, unused=unused))
    if any(row["traffic"] is None for row in rows):
        output.warn("Traffic is unchecked. `nsdash status` says why.")
    if form == Format.JSON:
        output.dump({"count": len(rows), "items": rows})
    elif rows:
        table((*_HEADINGS, *_TRAFFIC_HEADINGS, "Image"), map(_cells, rows))
    else:
        line("No functions.")


def _cells(row: Json) -> list[object]:
    named = (row["namespace"], row["name"], row["executor"], row["environment"] or "-", state(row["state"]))
    return [*named, *_traffic_cells(row["traffic"]), row["image"] or "-"]


def _traffic_cells(traffic: Json | None) -> list[str]:
    if traffic is None:
        return ["-"] * len(_TRAFFIC_HEADINGS)
    mean, last = traffic["mean_seconds"], traffic["last_request_at"]
    return [
        *(f"{traffic[each]:,}" for each in _COUNTS),
        "-" if mean is None else f"{mean:.3f}s",
        f"{output.age(last)} ago" if last else "none seen",
    ]
