"""Checks that the database is usable and migrated, and migrates it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import Error, connection
from django.db.migrations.executor import MigrationExecutor

from controller.basics.errors import StartupError
from controller.basics.text import one_line
from controller.database import faults
from controller.database.db import ADVISORY_LOCK
from controller.database.schema import require_known
from nsdash.config import datadir
from nsdash.startup.process import exclusive

MIGRATION_TRIES = 10
_DEADLOCK = "40P01"


def unapplied_migrations() -> int:
    """Count the migrations that the database lacks. A database that a newer nsdash has migrated is refused."""
    try:
        executor = MigrationExecutor(connection)
        if executor.recorder.has_table():
            require_known()
        return len(executor.migration_plan(executor.loader.graph.leaf_nodes()))
    except Error as error:
        raise unusable(error) from None


def unusable(cause: Error | faults.Fault) -> StartupError:
    fault = cause if isinstance(cause, faults.Fault) else faults.cause_of(cause)
    where = "DATABASE_URL" if settings.PRODUCTION else str(connection.settings_dict["NAME"])
    return StartupError(f"Cannot use the database ({where}): {fault or one_line(cause)}")


def has_database() -> bool:
    """Ask this before any query that must not create one, as connecting to SQLite does."""
    return settings.PRODUCTION or Path(connection.settings_dict["NAME"]).exists()


def require_undamaged() -> None:
    """Refuse a damaged SQLite file. It may have lost holds and pauses, and every write to it can lose more."""
    if not settings.PRODUCTION and (fault := faults.examine(thorough=has_database())):
        raise unusable(fault)


def migrate() -> int:
    """Apply the missing migrations, one process at a time, and return their number."""
    with _migration_lock():
        if count := unapplied_migrations():
            _migrate_beside_running_processes()
    return count


def _migrate_beside_running_processes() -> None:
    """Migrate, and try again after a deadlock.

    A migration locks its tables one after another, so it can deadlock with a query that uses two of them. The advisory
    lock keeps writers out until the connection closes. A reader can still cause a deadlock, and PostgreSQL then rolls
    that migration back.
    """
    if settings.PRODUCTION:
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s)", [ADVISORY_LOCK])
    for tries_left in reversed(range(MIGRATION_TRIES)):
        try:
            call_command("migrate", verbosity=0, skip_checks=True)
            return
        except Error as error:
            if not tries_left or getattr(error.__cause__, "sqlstate", "") != _DEADLOCK:
                raise


@contextmanager
def _migration_lock() -> Iterator[None]:
    if not settings.PRODUCTION:
        with exclusive(datadir.prepare() / "migrate.lock"):
            yield
        return
    unapplied_migrations()  # Fails clearly if the server is down.
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [ADVISORY_LOCK + 1])
    try:
        yield
    finally:
        connection.close()


def require_migrated() -> None:
    if unapplied_migrations():
        raise StartupError("The database is not migrated. Run `nsdash migrate` first.")
