"""The command `history`."""

from datetime import UTC, datetime
from typing import Annotated

import typer

from nsdash.cli import output
from nsdash.cli.connection import Json, request
from nsdash.cli.options import complete_name, namespace_name
from nsdash.cli.output import Format, Output
from nsdash.text.periods import TIME_FORMATS, Period

PAGE = 1000


def history(
    name: Annotated[
        str | None, typer.Argument(parser=namespace_name, autocompletion=complete_name, metavar="NAME")
    ] = None,
    since: Annotated[str, typer.Option(metavar="TIME", help=TIME_FORMATS, show_default=False)] = "",
    until: Annotated[
        str, typer.Option(metavar="TIME", help="Likewise. A date includes that whole day.", show_default=False)
    ] = "",
    reason: Annotated[str, typer.Option(help="Only this, such as ObjectChanged.", show_default=False)] = "",
    limit: Annotated[int, typer.Option(min=0, help="Only the newest so many; 0 for all.")] = PAGE,
    form: Output = Format.TABLE,
) -> None:
    """Show what happened in one namespace, or in all. The newest line comes last."""
    try:
        Period.read(since, until, datetime.now(UTC))
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None
    if name:
        request("GET", f"/namespaces/{name}/events", limit=1)  # A misspelt name must not look like a quiet tenant.
    count, events = _newest(limit, namespace=name, since=since, until=until, reason=reason)
    if form == Format.JSON:
        output.dump({"count": count, "items": events})
    elif events:
        rows = ((_time(e["at"]), e["namespace"] or "-", e["reason"], e["actor"], e["message"]) for e in events[::-1])
        output.table(("Time (UTC)", "Namespace", "What", "Actor", "Message"), rows)
    else:
        output.line("Nothing matches." if since or until or reason else "Nothing has happened yet.")
    if count > len(events):
        output.warn(f"These are the newest {len(events):,} of {count:,}. Narrow it with --since, or give --limit 0.")


def _newest(limit: int, **filters: str | None) -> tuple[int, list[Json]]:
    """The total count and the newest events. Later pages are fetched by ID, since new events would shift an offset."""
    page = request("GET", "/events", limit=min(limit or PAGE, PAGE), **filters)
    count, events = page["count"], page["items"]
    while page["items"] and len(events) < min(limit or count, count):
        page = request("GET", "/events", limit=PAGE, before=events[-1]["id"], **filters)
        events += page["items"]
    return count, events[: limit or None]


def _time(moment: str) -> str:
    return f"{datetime.fromisoformat(moment):%Y-%m-%d %H:%M:%S}"
