"""`nsdash backup`. The file that it names is either a whole copy or not there."""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from django.conf import settings
from django.db import Error, connection
from django.utils import timezone

from controller.basics.errors import StartupError
from controller.basics.text import one_line
from controller.database import faults
from nsdash.config import datadir
from nsdash.startup import process, schema


def back_up(path: Path) -> None:
    if settings.PRODUCTION:
        raise StartupError("`nsdash backup` is for SQLite. Back PostgreSQL up with pg_dump.")
    if not schema.has_database() or not connection.introspection.table_names():
        raise StartupError(f"There is no database in {datadir.locate()}. Check NSDASH_DATA_DIR.")
    _require_new(path)
    process.exit_on_signals(status=1)
    try:
        _copy(path)
    except OSError as error:
        raise StartupError(f"Cannot write {path}: {datadir.cause_of(error)}.") from None
    except sqlite3.Error as error:
        raise StartupError(f"Cannot write {path}: {one_line(error)}.") from None
    except Error as error:
        if faults.cause_of(error) is faults.DAMAGED_FILE:
            raise
        # The copy is all that is written, so it is the copy's disk that has no room.
        full = getattr(error.__cause__, "sqlite_errorcode", 0) == sqlite3.SQLITE_FULL
        raise StartupError(f"Cannot write {path}: {datadir.DISK_FULL if full else one_line(error)}.") from None


def _copy(path: Path) -> None:
    """The copy has a temporary name until it is complete, so that a backup which is killed does not block the next."""
    with tempfile.TemporaryDirectory(prefix=".nsdash-backup-", dir=path.parent) as folder:
        draft = Path(folder) / "draft"
        draft.touch(mode=0o600)
        with connection.cursor() as cursor:
            cursor.execute("VACUUM INTO %s", [str(draft)])
        _mark_as_a_copy(draft)
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        _require_new(path)
        draft.rename(path)


def _mark_as_a_copy(path: Path) -> None:
    """Mark the copy as restored, so that nsdash notices a restore even when the cluster's Lease cannot show it.

    That happens when a token was revoked while nsdash was stopped.
    """
    now = connection.ops.adapt_datetimefield_value(timezone.now())
    with closing(sqlite3.connect(path)) as copy, copy:
        columns = [name for (name,) in copy.execute("SELECT name FROM pragma_table_info('controller_cluster')")]
        if "restored_at" in columns:  # A database may be backed up before it is migrated.
            copy.execute("UPDATE controller_cluster SET superseded = 1, observe = 1, restored_at = ?", [now])


def _require_new(path: Path) -> None:
    if os.path.lexists(path):
        raise StartupError(f"{path} already exists.")
