"""Tables and lines for a terminal. Text from the cluster is never read as markup or as escapes."""

import io
import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from controller.basics.text import format_duration, utc
from nsdash.cli.connection import Json
from nsdash.text.escaping import printable
from nsdash.text.styles import GLYPHS, style_of

PROGRESS_LINE_SECONDS = 2
_COLOURS = {"good": "green", "warn": "yellow", "bad": "red", "busy": "blue"}
_ASCII_GLYPHS = {"good": "+", "warn": "!", "bad": "x", "busy": "~", "off": "-", "unsure": "?"}


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"


Output = Annotated[Format, typer.Option("--output", "-o", case_sensitive=False)]


def tolerate_any_encoding() -> None:
    """A character that the output's encoding lacks is written as an escape."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def console() -> Console:
    # In a pipe nothing wraps, so that grep sees whole rows.
    return Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 100_000)


def dump(value: object) -> None:
    print(json.dumps(value, indent=2))


def state(word: str, label: str = "") -> Text:
    style = style_of(word)
    glyphs = GLYPHS if (sys.stdout.encoding or "").lower().startswith("utf") else _ASCII_GLYPHS
    return Text(f"{glyphs[style]} {printable(label or word)}", _COLOURS.get(style, "dim"))


def line(*parts: object) -> None:
    console().print(*map(_text, parts), soft_wrap=True)


def warn(message: str) -> None:
    print(printable(message), file=sys.stderr)


def confirm(question: str) -> bool:
    """Ask on standard error, and return True only for `y` or `yes`."""
    print(f"{printable(question)} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.buffer.readline().strip().lower() in (b"y", b"yes")


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    grid = Table(box=None, pad_edge=False, header_style="bold")
    for heading in headings:
        grid.add_column(heading.upper(), overflow="fold", no_wrap=heading != headings[-1])
    for row in rows:
        grid.add_row(*map(_text, row))
    out = console()
    for rendered in out.render_lines(grid, pad=False):
        text = Text.assemble(*((segment.text, segment.style or "") for segment in rendered))
        text.rstrip()
        out.print(text, soft_wrap=True)


@contextmanager
def progress(what: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """A progress bar on standard error, if that is a terminal. Yields a function that takes the amount done."""
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task(what, total=total)
        yield lambda done: bar.update(task, completed=done)


@contextmanager
def status(what: str) -> Iterator[Callable[[str], None]]:
    """A spinner on standard error, or outside a terminal a line every few seconds.

    Yields a function that sets its text.
    """
    if sys.stderr.isatty():
        with Console(stderr=True, markup=False).status(what) as spinner:
            yield spinner.update
        return
    said_at = time.monotonic()

    def say(words: str) -> None:
        nonlocal said_at
        if time.monotonic() - said_at > PROGRESS_LINE_SECONDS:
            said_at = time.monotonic()
            warn(f"{words}…")

    yield say


def problem(verdict: Text | str, title: str, message: str, fix: str) -> None:
    line(verdict, title)
    for text in (*message.split("\n"), *([f"Fix: {fix}"] if fix else [])):
        line(f"    {text}")


def findings(found: Iterable[Json]) -> None:
    for finding in found:
        title = finding["object"] + (f", for {age(finding['since'])}" if finding.get("since") else "")
        problem(state(finding["severity"], finding["reason"]), title, finding["message"], finding["fix"])
        for change in finding.get("changes", ()):
            line(f"    Before it, {age(change['at'])} ago: {change['message']}")


def age(moment: str) -> str:
    return format_duration((datetime.now(UTC) - datetime.fromisoformat(moment)).total_seconds())


def time_of(moment: str) -> str:
    return utc(datetime.fromisoformat(moment))


def cluster(name: str) -> None:
    """People work on several, and must see which one answered."""
    line(Text(f"Cluster: {printable(name)}", "dim"))


def unchecked(answer: Json) -> None:
    for each in answer["unchecked"]:
        problem(state("unknown", "Not checked"), each["what"], each["message"], each["fix"])


def _text(value: object) -> Text:
    return value if isinstance(value, Text) else Text(printable(value))
