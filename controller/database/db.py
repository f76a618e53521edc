"""Writing to SQLite and PostgreSQL alike: one writer at a time."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import islice
from operator import attrgetter
from typing import TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, models, transaction

from controller.database import faults, schema

T = TypeVar("T")
Transaction = Callable[[], AbstractContextManager[None]]  # `writing`, or a leader's, which also renews its lease.

ADVISORY_LOCK = 0x6E7364617368  # "nsdash"
# The timeout makes the server take the lock back from a process that freezes while it holds it.
_ACQUIRE_LOCK_SQL = (
    f"SET LOCAL idle_in_transaction_session_timeout = '5s'; SELECT pg_advisory_xact_lock({ADVISORY_LOCK})"
)
# The database drivers take the values of these as they are.
_PLAIN_FIELDS = (models.CharField, models.TextField, models.IntegerField, models.BooleanField, models.ForeignKey)
# SQLite's busy handler polls with growing sleeps. This lock wakes the next thread at once.
_write_lock = threading.RLock()


@contextmanager
def writing() -> Iterator[None]:
    """Open a transaction that no other `writing` overlaps, in any process.

    SQLite's IMMEDIATE mode gives this. On PostgreSQL one lock gives the same, so rows may be
    read, changed and written back with no lost update and no deadlock.
    """
    connection = connections[DEFAULT_DB_ALIAS]
    with _write_lock, transaction.atomic():
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute(_ACQUIRE_LOCK_SQL)
        schema.require_known()  # A migration holds the same lock, so none can come between this and the writes.
        yield
    if not connection.in_atomic_block:
        faults.tracker.current()  # A worker serves no pages, so this is where it notices that a fault has ended.


def upsert(rows: Sequence[models.Model], *unique_fields: str) -> None:
    """Insert these rows of one model. Each overwrites the row that has the same `unique_fields`, if there is one.

    This is `bulk_create(update_conflicts=True)` by hand, and the one place where rows do not go through the ORM. Every
    round ends here with a dozen wide rows, and the ORM's work on each of their values was what slowed a burst most.
    docs/performance.md says what this buys. A new row's automatic key is not read back.
    """
    if not rows:
        return
    connection, meta = connections[DEFAULT_DB_ALIAS], rows[0]._meta
    fields = [field for field in meta.concrete_fields if field is not meta.auto_field or field.name in unique_fields]
    columns = [f'"{field.column}"' for field in fields]
    key = ", ".join(f'"{field.column}"' for field in fields if field.name in unique_fields)
    updates = ", ".join(f"{column} = excluded.{column}" for column in columns)
    placeholders = f"({', '.join(['%s'] * len(fields))})"
    values_of = attrgetter(*(field.attname for field in fields))
    to_convert = [(place, field) for place, field in enumerate(fields) if not isinstance(field, _PLAIN_FIELDS)]

    for chunk in chunks(rows):
        parameters = []
        for row in chunk:
            values = list(values_of(row))
            for place, field in to_convert:
                if values[place] is not None:
                    values[place] = field.get_db_prep_save(values[place], connection)
            parameters += values
        with connection.cursor() as cursor:
            cursor.execute(
                f'INSERT INTO "{meta.db_table}" ({", ".join(columns)}) VALUES {", ".join([placeholders] * len(chunk))} '
                f"ON CONFLICT ({key}) DO UPDATE SET {updates}",
                parameters,
            )


def chunks(items: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    iterator = iter(items)
    while chunk := list(islice(iterator, size)):
        yield chunk


def recover() -> None:
    """Drop this thread's connection after an error, so that the next query opens a new one.

    Called while the error is being handled, it also remembers the fault behind it, if there is one.
    """
    faults.tracker.note(sys.exception())
    connections.close_all()
