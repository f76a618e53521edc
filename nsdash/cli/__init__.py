"""The `nsdash` command. Django and the Kubernetes client are imported only by commands that need them."""

import gc
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from controller.basics.errors import StartupError
from nsdash import __version__
from nsdash.cli import (
    access,
    check,
    control,
    explain,
    functions,
    history,
    output,
    planning,
    report,
    reports,
    scan,
    servers,
    setup,
    silences,
    wait,
)
from nsdash.cli.connection import CommandError
from nsdash.text.escaping import printable

app = typer.Typer(
    help="Onboards, verifies, repairs and offboards tenant namespaces on a Fission cluster.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_PANELS: dict[str, tuple[Callable[..., None], ...]] = {
    "Run": (servers.demo, servers.up, servers.web, servers.worker),
    "Look ahead": (scan.scan, check.check, planning.plan, planning.fission_values),
    "Look": (
        reports.status,
        functions.functions,
        explain.explain,
        history.history,
        report.report,
        reports.profiles,
        reports.archives,
        silences.silences,
        wait.wait,
    ),
    "Act": (control.resync, control.pause, control.resume, control.release, silences.silence, silences.unsilence),
    "Set up": (setup.doctor, setup.migrate, setup.backup, setup.manifests, access.recover_access),
}
for _panel, _commands in _PANELS.items():
    for _command in _commands:
        app.command(rich_help_panel=_panel)(_command)
app.add_typer(access.token, name="token", rich_help_panel="Set up")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"nsdash {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def _run() -> None:
    try:
        app(prog_name="nsdash")
    except Exception as error:
        if "django.db" not in sys.modules:
            raise
        from django.db import Error

        from nsdash.startup import schema

        if isinstance(error, Error):
            raise schema.unusable(error) from None
        raise


def main() -> None:
    gc.set_threshold(100_000, 10, 10)  # By default, Python collects garbage so often that it slows a burst.
    output.tolerate_any_encoding()
    try:
        _run()
    except StartupError as error:
        sys.exit(f"nsdash: {printable(error)}")
    except CommandError as error:
        print(f"nsdash: {printable(error)}", file=sys.stderr)
        sys.exit(error.exit_code)
    finally:
        gc.freeze()  # This skips the last collection, which would only delay the exit.
