"""The answer of `check` for GitHub Actions: annotations, and the job's summary."""

import os
import re
from collections.abc import Iterator

from nsdash.cli.check_output import profile_lines, title_of
from nsdash.cli.connection import USAGE, CommandError, Json
from nsdash.text.escaping import printable

LARGEST_SUMMARY = 900_000  # Bytes. GitHub drops the whole summary of a step if that is over 1 MiB.


def annotate(answer: Json) -> None:
    """GitHub shows only ten of each level. The summary has them all."""
    for each in answer["findings"]:
        message = f"{title_of(each, answer)}: {each['message']}\nFix: {each['fix']}"
        _workflow_command(each["severity"], message, file=each["file"], line=each["line"], title=each["reason"])
    for each in answer["ignored"]:
        message, title = f"{title_of(each, answer)}: {each['message']}", f"Ignored: {each['reason']}"
        _workflow_command("notice", message, file=each["file"], line=each["line"], title=title)
    for each in answer["unchecked"]:
        _workflow_command("notice", each["message"], title=f"Not checked: {each['what']}")


def report_failure(message: str) -> None:
    place = re.match(r"(.+?):([0-9]+): ", message)
    _workflow_command("error", message, **({"file": place[1], "line": place[2]} if place else {}), title="Unreadable")
    _append(["### nsdash check", "", _text(message)])


def summarise(answer: Json, verdict: str) -> None:
    _append(["### nsdash check", "", _text(verdict), *_sections(answer)])


def _sections(answer: Json) -> Iterator[str]:
    if answer["findings"]:
        yield from ("", "| Severity | Place | Object | Problem | Fix |", "|---|---|---|---|---|")
    for each in sorted(answer["findings"], key=lambda each: each["severity"]):
        place, problem = f"{each['file']}:{each['line']}", f"{each['reason']}: {each['message']}"
        yield f"| {' | '.join(map(_text, (each['severity'], place, title_of(each, answer), problem, each['fix'])))} |"
    lists = {
        "Would be deleted": [f"{each['namespace']}: {each['object']}" for each in answer["pruned"]],
        "Profiles": list(profile_lines(answer, most_names=1000)),
        "Ignored": [f"{each['reason']} on {title_of(each, answer)}" for each in answer["ignored"]],
        "Not checked": [f"{each['what']}: {each['message']}" for each in answer["unchecked"]],
    }
    for heading, lines in lists.items():
        if lines:
            yield from ("", f"#### {heading}", "", *(f"- {_text(line)}" for line in lines))


def _text(value: object) -> str:
    """As code, in which neither Markdown nor HTML is read, and nobody is mentioned."""
    escaped = re.sub(r"[^\w ,]|_", lambda match: f"&#{ord(match[0])};", " ".join(printable(value).split()))
    return f"<code>{escaped}</code>"


def _append(lines: list[str]) -> None:
    if not (path := os.environ.get("GITHUB_STEP_SUMMARY")):
        return
    content = "\n".join(lines).encode(errors="replace")
    if len(content) > LARGEST_SUMMARY:
        content = content[:LARGEST_SUMMARY].rpartition(b"\n")[0] + b"\n\nThe rest is in the job's log."
    try:
        with open(path, "ab") as summary:
            summary.write(content + b"\n\n")
    except OSError as error:
        raise CommandError(f"Cannot write to GITHUB_STEP_SUMMARY, {path}: {error.strerror}.", USAGE) from None


def _workflow_command(level: str, message: str, **properties: object) -> None:
    """Escaped as GitHub's runner expects, so that no text of a file can start a command of its own."""

    def escaped(text: object, special: str) -> str:
        return re.sub(f"[{special}]", lambda match: f"%{ord(match[0]):02X}", printable(text))

    fields = ",".join(f"{name}={escaped(value, '%:,' + chr(10))}" for name, value in properties.items())
    print(f"::{level} {fields}::{escaped(message, '%' + chr(10))}")
