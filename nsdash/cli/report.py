"""The command `report`."""

import sys
from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated

import typer

from controller.basics.text import format_duration
from nsdash.cli import output
from nsdash.cli.connection import Json, every
from nsdash.text.periods import TIME_FORMATS, Period
from nsdash.text.spreadsheets import csv_lines

COLUMNS = ("tenant", "owner", "functions", "requests", "failed", "seconds_in_error", "last_request_at", "since")


class Form(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


def report(
    since: Annotated[str, typer.Option(metavar="TIME", help=f"It begins with that day. {TIME_FORMATS}")] = "7d",
    form: Annotated[Form, typer.Option("--output", "-o", case_sensitive=False)] = Form.TABLE,
) -> None:
    """Show what each tenant used, and how long it was in error."""
    try:
        Period.read(since, "", datetime.now(UTC))
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None
    rows = list(every("/report", since=since))
    if any(row["requests"] is None for row in rows):
        output.warn("nsdash has never read any traffic. `nsdash status` says why.")
    if form == Form.JSON:
        output.dump({"count": len(rows), "items": rows})
    elif form == Form.CSV:
        lines = csv_lines([row[column] for column in COLUMNS] for row in rows)
        sys.stdout.write(f"{','.join(COLUMNS)}\r\n{lines}")
    elif rows:
        output.table(
            ("Tenant", "Owner", "Functions", "Requests", "Failed", "In error", "Last request"), map(_cells, rows)
        )
        output.line(f"Since {rows[0]['since'][:10]}, 00:00 UTC.")
    else:
        output.line("No tenants.")


def _cells(row: Json) -> list[str]:
    counts = ("-" if row[each] is None else f"{row[each]:,}" for each in ("functions", "requests", "failed"))
    in_error = format_duration(row["seconds_in_error"]) if row["seconds_in_error"] else "-"
    last = f"{output.age(row['last_request_at'])} ago" if row["last_request_at"] else "none seen"
    return [row["tenant"], row["owner"] or "-", *counts, in_error, last]
