"""Writing to SQLite and PostgreSQL alike: one writer at a time."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import islice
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
    """Insert these rows of one model. Each overwrites the row that has the same `unique_fields`, if there is one."""
    if rows:
        meta = rows[0]._meta
        others = [
            field.name for field in meta.concrete_fields if not (field.primary_key or field.name in unique_fields)
        ]
        meta.model._default_manager.bulk_create(
            rows, batch_size=500, update_conflicts=True, unique_fields=unique_fields, update_fields=others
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
