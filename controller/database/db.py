"""Writing to SQLite and PostgreSQL alike: one writer at a time, and many rows per statement."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import islice
from operator import attrgetter
from typing import Any, TypeVar

import orjson
from django.db import DEFAULT_DB_ALIAS, connections, models, transaction

from controller.database import faults

T = TypeVar("T")
Transaction = Callable[[], AbstractContextManager[None]]  # `writing`, or a leader's, which also renews its lease.

ADVISORY_LOCK = 0x6E7364617368  # "nsdash"
# The timeout makes the server take the lock back from a process that freezes while it holds it.
_TAKE_TURN = f"SET LOCAL idle_in_transaction_session_timeout = '5s'; SELECT pg_advisory_xact_lock({ADVISORY_LOCK})"
_MAX_PARAMETERS = 20_000
# SQLite's busy handler polls with growing sleeps; this hands the turn over at once.
_turn = threading.RLock()


@contextmanager
def writing() -> Iterator[None]:
    """A transaction that no other `writing` overlaps, in any process.

    SQLite's IMMEDIATE mode gives this. On PostgreSQL one lock gives the same, so rows may be
    read, changed and written back with no lost update and no deadlock.
    """
    connection = connections[DEFAULT_DB_ALIAS]
    with _turn, transaction.atomic():
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute(_TAKE_TURN)
        yield
    if not connection.in_atomic_block:
        faults.memory.current()  # A worker has no readers to notice the end of a fault.


def chunks(items: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    iterator = iter(items)
    while chunk := list(islice(iterator, size)):
        yield chunk


def save_all(rows: Sequence[models.Model], *, key: Sequence[str] = ()) -> None:
    """Insert rows, replacing any that has the same `key` columns.

    This is `bulk_create` without its work per value, which was most of a burst's database time.
    """
    if not rows:
        return
    connection = connections[DEFAULT_DB_ALIAS]
    meta, quote = rows[0]._meta, connection.ops.quote_name
    fields = [field for field in meta.concrete_fields if field is not meta.auto_field]
    columns = [quote(field.attname) for field in fields]
    read = attrgetter(*(field.attname for field in fields))
    adapters: dict[str, Callable[[Any], Any]] = {
        "DateTimeField": connection.ops.adapt_datetimefield_value,
        "JSONField": lambda value: orjson.dumps(value).decode(),
    }
    types = [field.get_internal_type() for field in fields]
    adapted = [(index, adapters[name]) for index, name in enumerate(types) if name in adapters]
    conflict = ""
    if key:
        updates = ", ".join(f"{column} = excluded.{column}" for column in columns)
        conflict = f" ON CONFLICT ({', '.join(map(quote, key))}) DO UPDATE SET {updates}"
    one_row = f"({', '.join(['%s'] * len(fields))})"
    with connection.cursor() as cursor:
        for chunk in chunks(rows, _MAX_PARAMETERS // len(fields)):
            parameters: list[Any] = []
            for row in chunk:
                values = list(read(row))
                for index, adapt in adapted:
                    if values[index] is not None:
                        values[index] = adapt(values[index])
                parameters += values
            rows_sql = ", ".join([one_row] * len(chunk))
            cursor.execute(
                f"INSERT INTO {quote(meta.db_table)} ({', '.join(columns)}) VALUES {rows_sql}{conflict}",
                parameters,
            )


def recover() -> None:
    """Drop this thread's connection after an error, so that the next query opens a new one.

    Called while the error is being handled, it also remembers the fault behind it, if there is one.
    """
    faults.memory.note(sys.exception())
    connections.close_all()
