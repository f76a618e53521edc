"""Detects faults of nsdash's own database: a full disk, a read-only database, corruption, and a newer schema.

Such a fault cannot be stored, since storing is what fails. So each process keeps its latest fault in memory, and logs
when the fault starts and ends. A process that only reads sees no write errors, so it probes with a test write.

A fault ends when it has not recurred for `QUIET_SECONDS` and a probe passes. One successful write proves nothing,
because small writes still fit on a disk that refuses large writes.
"""

import errno
import logging
import os
import sqlite3
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from django.db import Error, connection, transaction

from controller.database import schema

log = logging.getLogger(__name__)

QUIET_SECONDS = 3  # Longer than the worker's pause between tries.
QUIET_SECONDS_AFTER_DAMAGE = 60  # No probe can tell that PostgreSQL has been repaired.
PROBE_INTERVAL_SECONDS = 2
PROBE_BYTES = 256 * 1024


@dataclass(frozen=True)
class Fault:
    """A fault's cause and fix. Anyone may see this text, so it must hold no path, address or tenant's name."""

    cause: str
    fix: str

    def __str__(self) -> str:
        return f"{self.cause} {self.fix}"


FULL = Fault("The database's disk is full.", "Free some space or enlarge the volume.")
READ_ONLY = Fault(
    "The database is read-only.",
    "Make it writable. It may be a standby, or a server that stopped writes because its disk is full.",
)
READ_ONLY_FILE = Fault("The database is read-only.", "Make the data folder and its files writable.")
SIZE_LIMIT = Fault("The database's disk is full: a file is at its size limit.", "Raise the limit (`ulimit -f`).")
DISK_ERROR = Fault("The database's disk gives I/O errors.", "Check the disk and the system's log.")
DAMAGED_FILE = Fault(
    "The database file is damaged.",
    "Stop nsdash, move nsdash.sqlite3* out of the data folder, and restore a backup or start without one.",
)
DAMAGED = Fault("The database is damaged.", "See PostgreSQL's log, and rebuild the index or restore a backup.")
NEWER_SCHEMA = Fault(
    "A newer nsdash has migrated the database, so this one writes nothing.",
    "Upgrade it too. To go back to this version, restore the backup from before the upgrade.",
)

_BY_SQLSTATE = {"53100": FULL, "25006": READ_ONLY, "XX001": DAMAGED, "XX002": DAMAGED}
_BY_ERRNO: dict[int | None, Fault] = {
    errno.ENOSPC: FULL,
    errno.EDQUOT: FULL,
    errno.EFBIG: SIZE_LIMIT,
    errno.EROFS: READ_ONLY_FILE,
    errno.EACCES: READ_ONLY_FILE,
    errno.EIO: DISK_ERROR,
}


def cause_of(error: BaseException | None) -> Fault | None:
    """The fault that a database error stems from, if it is one of these."""
    if not isinstance(error, Error):
        return None
    if isinstance(error, schema.NewerSchema):
        return NEWER_SCHEMA
    # A failed rollback or migration raises a new error, so look for the original error in the chain.
    link: BaseException | None = error
    while link:
        if fault := _sqlite_fault(link) or _BY_SQLSTATE.get(getattr(link, "sqlstate", "")):
            return fault
        link = link.__cause__ or link.__context__
    # A refused connection has no SQLSTATE.
    return FULL if os.strerror(errno.ENOSPC) in str(error) else None


def examine(*, thorough: bool) -> Fault | None:
    """Probe the database without changing it, and return any fault. `thorough` also reads all of a SQLite file."""
    try:
        if connection.vendor == "postgresql":
            _probe_table()
        elif thorough and not _is_intact():
            return DAMAGED_FILE
        elif fault := _probe_folder():
            return fault
        if _has_tables():
            schema.require_known()
        return None
    except Error as error:
        return cause_of(error)


class FaultTracker:
    """Holds the database fault that this process currently knows of."""

    def __init__(self) -> None:
        self.fault: Fault | None = None
        self._last_seen_at = self._next_probe_at = 0.0
        self._fault_lock, self._probe_lock = threading.Lock(), threading.Lock()

    def note(self, error: BaseException | None) -> Fault | None:
        """Remember the fault behind an error, and return it."""
        if fault := cause_of(error):
            self._last_seen_at = time.monotonic()
            self._set_fault(fault)
        return fault

    def current(self, *, suspect: bool = False) -> Fault | None:
        """Return the current fault, after a probe if one is due. With `suspect`, probe even if no fault is known."""
        if (self.fault or suspect) and self._probe_lock.acquire(blocking=False):
            try:
                self._probe_if_due()
            finally:
                self._probe_lock.release()
        return self.fault

    def _probe_if_due(self) -> None:
        started = time.monotonic()
        quiet = QUIET_SECONDS_AFTER_DAMAGE if self.fault is DAMAGED else QUIET_SECONDS
        if started < self._next_probe_at or (self.fault and started - self._last_seen_at < quiet):
            return
        found = examine(thorough=self.fault is DAMAGED_FILE)
        if self._last_seen_at < started:
            self._set_fault(found)
        ended = time.monotonic()
        self._next_probe_at = ended + max(
            PROBE_INTERVAL_SECONDS, 10 * (ended - started)
        )  # A large file is slow to read.

    def _set_fault(self, fault: Fault | None) -> None:
        with self._fault_lock:
            before, self.fault = self.fault, fault
        if fault and fault != before:
            log.error("%s", fault)
        elif before and not fault:
            log.info("The database works again")


tracker = FaultTracker()


class DropFaultErrors(logging.Filter):
    """Drops log records about errors that a database fault caused, since the fault itself is logged once."""

    def filter(self, record: logging.LogRecord) -> bool:
        if record.name == log.name:
            return True
        return not tracker.note(record.exc_info[1] if record.exc_info else sys.exception())


def _sqlite_fault(error: BaseException) -> Fault | None:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # The rest is the extended code.
    if code == sqlite3.SQLITE_FULL:
        return FULL
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return DAMAGED_FILE
    if code == sqlite3.SQLITE_READONLY:
        return READ_ONLY_FILE
    # With no room for the files beside the database, SQLite gives one of these two.
    if code == sqlite3.SQLITE_IOERR:
        return _probe_folder() or DISK_ERROR
    if code == sqlite3.SQLITE_CANTOPEN:
        return _probe_folder()
    return None


def _probe_folder() -> Fault | None:
    database = Path(connection.settings_dict["NAME"])
    if not database.is_absolute():  # It is in memory.
        return None
    try:
        largest = max((path.stat().st_size for path in (database, Path(f"{database}-wal")) if path.exists()), default=0)
        with tempfile.TemporaryFile(dir=database.parent) as file:
            file.seek(largest)  # A sparse file takes no space, but still hits a limit on file size.
            file.write(os.urandom(PROBE_BYTES))  # Zeros would take no room on a disk that compresses.
    except OSError as error:
        return _BY_ERRNO.get(error.errno)
    return READ_ONLY_FILE if database.exists() and not os.access(database, os.W_OK) else None


def _probe_table() -> None:
    """Probe PostgreSQL by creating a table. That needs new disk space, which updating a row may not."""
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("CREATE TEMPORARY TABLE nsdash_trial AS SELECT generate_series(1, 5000)")
        transaction.set_rollback(True)


def _has_tables() -> bool:
    """Return whether migrations have run. A missing SQLite file is not opened, since that would create the file."""
    database = Path(connection.settings_dict["NAME"])
    if connection.vendor == "sqlite" and database.is_absolute() and not database.exists():
        return False
    return "django_migrations" in connection.introspection.table_names()


def _is_intact() -> bool:
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA integrity_check(1)")
        return bool(cursor.fetchone()[0] == "ok")
