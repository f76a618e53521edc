"""Erases old row contents from a SQLite file, for migrations that remove secrets from rows."""

from django.db.backends.base.base import BaseDatabaseWrapper

from controller.basics.errors import StartupError


def erase_remnants(connection: BaseDatabaseWrapper) -> None:
    """Rewrite an SQLite file, whose free pages and write-ahead log still hold rows that were changed or deleted.

    Call it outside a transaction. PostgreSQL is left alone: a dump has no old rows, and nsdash cannot reach its log.
    """
    if connection.vendor != "sqlite":
        return
    with connection.cursor() as cursor:
        cursor.execute("VACUUM")
        cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        is_busy = cursor.fetchone()[0]
    if is_busy:
        raise StartupError("Another program is reading the database, so it cannot be cleaned. Stop it, and try again.")
