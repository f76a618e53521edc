"""The command `check`."""

import re
import time
from enum import StrEnum
from http import HTTPStatus
from typing import TYPE_CHECKING, Annotated

import typer

from controller.basics.text import pluralize
from nsdash.cli import output
from nsdash.cli.connection import FAILED, UNREACHABLE, USAGE, CommandError, Json, request
from nsdash.cli.options import namespace_name, namespace_option
from nsdash.cli.output import line, state
from nsdash.text.escaping import printable

if TYPE_CHECKING:
    from controller.specs.spec import Spec


RETRY_BUSY_SECONDS = 60


class Form(StrEnum):
    TABLE = "table"
    JSON = "json"
    GITHUB = "github"


def _version(text: str) -> str:
    if found := re.fullmatch(r"v?([0-9]{1,4}\.[0-9]{1,4})(\.[0-9]{1,4})?", text.strip()):
        return f"{found[1]}{found[2] or '.0'}"
    raise typer.BadParameter("give a release, such as 1.27")


def check(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files, folders, or - for standard input.")],
    namespace: Annotated[
        str | None,
        namespace_option("--namespace", "-n", help="Where they would be applied. By default, the one that they name."),
    ] = None,
    offline: Annotated[bool, typer.Option("--offline", help="Ask no server, and judge the files alone.")] = False,
    version: Annotated[
        str | None,
        typer.Option("--fission-version", parser=_version, metavar="1.27", help="The release to assume, offline."),
    ] = None,
    form: Annotated[Form, typer.Option("--output", "-o", case_sensitive=False)] = Form.TABLE,
) -> None:
    """Judge Fission specs as if they were applied.

    Exits 1 if they would cause an error, 2 if they cannot be read, and 3 if nsdash is unreachable or stale.
    """
    from controller.specs import files
    from controller.specs.parsing import Unreadable

    if version and not offline:
        raise typer.BadParameter("--fission-version goes with --offline, since a server knows the real one")
    try:
        specs = files.read(paths)
    except Unreadable as error:
        if form == Form.GITHUB:
            _annotate_unreadable(str(error))
        raise CommandError(str(error), USAGE) from None
    namespace = namespace or _named_in(specs, offline=offline)
    answer = _offline(specs, namespace, version or "") if offline else _online(specs, namespace)
    if form == Form.JSON:
        output.dump(answer)
    else:
        _annotate(answer) if form == Form.GITHUB else _show(answer)
        line(_summary_line(answer, specs, namespace))
    if any(finding["severity"] == "error" for finding in answer["findings"]):
        raise typer.Exit(FAILED)
    if answer["stale"]:
        raise CommandError(
            "nsdash is stale, so the specs were checked against the last state that it saw.", UNREACHABLE
        )


def _named_in(specs: list["Spec"], *, offline: bool) -> str:
    named = {spec.namespace for spec in specs} - {""}
    if len(named) > 1 or not (named or offline):
        raise typer.BadParameter("the files do not name one namespace, so give -n")
    return namespace_name(named.pop()) if named else "default"


def _online(specs: list["Spec"], namespace: str) -> Json:
    """Ask the server. It runs only a few checks at once for one token, so a 429 is retried for a while."""
    objects = [{"manifest": spec.manifest, "file": spec.file, "line": spec.line} for spec in specs]
    deadline = time.monotonic() + RETRY_BUSY_SECONDS
    while True:
        try:
            return dict(request("POST", f"/namespaces/{namespace}/check", {"objects": objects}))
        except CommandError as error:
            if error.status != HTTPStatus.TOO_MANY_REQUESTS or time.monotonic() > deadline:
                raise
        time.sleep(1)


def _offline(specs: list["Spec"], namespace: str, version: str) -> Json:
    from controller.fission.routes.table import TooMuchWork
    from controller.specs import prediction
    from nsdash.schemas.findings import Checked, FileFinding, ShownFinding, Unchecked

    try:
        found = prediction.offline(specs, namespace, version, time.time())
    except TooMuchWork:
        raise CommandError("These routes overlap too much to compare. Check fewer at a time.", USAGE) from None
    return Checked(
        findings=[FileFinding.at(each.spec, ShownFinding.of(each.finding)) for each in found.findings],
        ignored=[FileFinding.at(each.spec, ShownFinding.of(each.finding)) for each in found.ignored],
        unchecked=[Unchecked.of(each) for each in found.unchecked],
        stale=False,
    ).model_dump()


def _show(answer: Json) -> None:
    for finding in answer["findings"]:
        title = f"{finding['file']}:{finding['line']}: {finding['object']}"
        output.problem(state(finding["severity"], finding["reason"]), title, finding["message"], finding["fix"])
    for each in answer["ignored"]:
        line(state("ignored", "Ignored"), f"{each['file']}:{each['line']}: {each['reason']} on {each['object']}")
    output.unchecked(answer)


def _summary_line(answer: Json, specs: list["Spec"], namespace: str) -> str:
    errors = sum(finding["severity"] == "error" for finding in answer["findings"])
    found = f"{pluralize(errors, 'error')}, {pluralize(len(answer['findings']) - errors, 'warning')}"
    return f"{pluralize(len(specs), 'object')} for {namespace}: {found}."


def _annotate(answer: Json) -> None:
    for each in answer["findings"]:
        message = f"{each['object']}: {each['message']}\nFix: {each['fix']}"
        _workflow_command(each["severity"], message, file=each["file"], line=each["line"], title=each["reason"])
    for each in answer["ignored"]:
        message, title = f"{each['object']}: {each['message']}", f"Ignored: {each['reason']}"
        _workflow_command("notice", message, file=each["file"], line=each["line"], title=title)
    for each in answer["unchecked"]:
        _workflow_command("notice", each["message"], title=f"Not checked: {each['what']}")


def _annotate_unreadable(message: str) -> None:
    place = re.match(r"(.+?):([0-9]+): ", message)
    _workflow_command("error", message, **({"file": place[1], "line": place[2]} if place else {}), title="Unreadable")


def _workflow_command(level: str, message: str, **properties: object) -> None:
    """Escaped as GitHub's runner expects, so that no text of a file can start a command of its own."""

    def escaped(text: object, special: str) -> str:
        return re.sub(f"[{special}]", lambda match: f"%{ord(match[0]):02X}", printable(text))

    fields = ",".join(f"{name}={escaped(value, '%:,' + chr(10))}" for name, value in properties.items())
    print(f"::{level} {fields}::{escaped(message, '%' + chr(10))}")
