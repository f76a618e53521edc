"""Keeps a process from writing to a database that a newer nsdash has migrated.

The older code would misread the new rows, and could delete what the newer release holds.
"""

from functools import cache

from django.db import DatabaseError, connection
from django.db.migrations.loader import MigrationLoader

_OUR_APPS = ("controller", "access")


class NewerSchema(DatabaseError):
    """The database has a migration that this version lacks. `faults.py` reports this error as a fault."""


def require_known() -> None:
    with connection.cursor() as cursor:
        cursor.execute("SELECT app, name FROM django_migrations WHERE app IN (%s, %s)", _OUR_APPS)
        unknown = set(cursor.fetchall()) - _shipped_migrations()
    if unknown:
        raise NewerSchema(f"This nsdash does not know the migration {'.'.join(min(unknown))}")


@cache
def _shipped_migrations() -> set[tuple[str, str]]:
    return set(MigrationLoader(None).disk_migrations)
