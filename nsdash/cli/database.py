"""Keeps the commands that open the database themselves from quietly using the wrong one.

Client commands go to NSDASH_URL, so people who have set it expect `token create` to go there too. But that command
writes to the database that this machine's settings name.
"""

import os
from http import HTTPStatus

from controller.basics.errors import StartupError
from controller.config.environment import Environment, http_url
from nsdash.cli import connection, output
from nsdash.config import datadir


def server_url() -> str:
    return Environment(os.environ).get("NSDASH_URL", http_url, "")


def refuse_new_database(command: str) -> None:
    """Fail if NSDASH_URL is set and there is no database here.

    Call it before the settings load, since they create the data folder.
    """
    if (url := server_url()) and _is_missing():
        raise StartupError(
            f"NSDASH_URL names {url}, but `nsdash {command}` works on a database, and there is none in "
            f"{datadir.locate()}. {_advice(command)}"
        )


def open_existing(command: str) -> None:
    """Set Django up on a database that exists. A new one would have nothing to list, revoke or recover."""
    from nsdash.startup import process, schema

    refuse_new_database(command)
    if _is_missing():
        demo = datadir.locate() / datadir.DEMO_FOLDER
        hint = (
            f"={demo} for the demo's"
            if (demo / datadir.LOCAL_FILE).exists()
            else " or DATABASE_URL as the server has it"
        )
        raise StartupError(f"There is no database in {datadir.locate()}. Set NSDASH_DATA_DIR{hint}.")
    process.setup()
    schema.require_migrated()
    if url := server_url():
        require_same_database_as_server(url, command)


def announce_new_database() -> None:
    """Warn before a database is created.

    That is allowed before the first `nsdash up`, but often means a wrong NSDASH_DATA_DIR.
    """
    if not _is_missing():
        return
    demo = datadir.locate() / datadir.DEMO_FOLDER
    if (demo / datadir.LOCAL_FILE).exists():
        raise StartupError(
            f"`nsdash demo` has a database of its own. Set NSDASH_DATA_DIR={demo} for a token that it accepts, "
            "or run `nsdash migrate` first for a new database."
        )
    output.warn(f"Making a new database in {datadir.locate()}. Only an `nsdash up` on that folder accepts this token.")


def warn_if_elsewhere(command: str) -> None:
    if (url := server_url()) and not _is_postgresql() and url != datadir.read_local(datadir.locate()).get("url"):
        output.warn(f"`nsdash {command}` works on the database in {datadir.locate()}, not through NSDASH_URL.")


def require_same_database_as_server(url: str, command: str) -> None:
    """Store a trial token and send it to the server, which accepts it only if it uses this database."""
    from nsdash.access.tokens import trial_token
    from nsdash.startup import schema

    if not schema.unapplied_migrations():
        try:
            with trial_token() as secret:
                connection.request_to(url, secret, "GET", "/notices", limit=1)
            return
        except connection.CommandError as error:
            if error.status != HTTPStatus.UNAUTHORIZED:
                _report_unreachable_server(error, command)
                return
    raise StartupError(
        f"The server at {url} (NSDASH_URL) does not use the database that is set up here. {_advice(command)}"
    )


def _report_unreachable_server(error: connection.CommandError, command: str) -> None:
    doubt = f"Cannot tell whether the server at NSDASH_URL uses this database. {str(error).rstrip('.')}."
    if not _is_postgresql():
        raise StartupError(f"{doubt} {_advice(command)}")
    output.warn(doubt)  # DATABASE_URL is never a default, and tokens are often made before the server starts.


def _advice(command: str) -> str:
    admin = ", or add a token in its admin" if command == "token create" else ""
    return (
        f"Run `nsdash {command}` where the server runs, with its NSDASH_DATA_DIR or DATABASE_URL{admin}. "
        "To use a database here, unset NSDASH_URL."
    )


def _is_postgresql() -> bool:
    return bool(Environment(os.environ).secret("DATABASE_URL").strip())


def _is_missing() -> bool:
    return not _is_postgresql() and not os.path.exists(datadir.locate() / datadir.DATABASE_FILE)
