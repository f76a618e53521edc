"""Reads and writes many rows at once, for the queries that every round makes. Everything else uses the ORM.

For each row, and each value of a list, Django does work that was most of a burst's database time. These
functions leave it out, and so also send no signals.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import UTC
from functools import cache
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

import msgspec
import orjson
from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.models.base import ModelState

from controller.database.db import chunks

M = TypeVar("M", bound=models.Model)
Table = type[models.Model]
Converters = dict[str, Callable[[Any], Any]]  # By a column's name, or else by its field's type.

_MAX_PARAMETERS = 20_000
_FROM_DATABASE: Converters = {
    "DateTimeField": lambda moment: moment if moment.tzinfo else moment.replace(tzinfo=UTC),  # SQLite's have no zone.
    "JSONField": orjson.loads,
}


class Condition(NamedTuple):
    sql: str
    parameters: Sequence[str] = ()


_ANY = Condition("TRUE")


def one_of(column: str, values: Collection[str]) -> Condition:
    marks = ", ".join(["%s"] * len(values))
    return Condition(f'"{column}" IN ({marks})' if values else "FALSE", list(values))


def select(
    table: Table,
    columns: Sequence[str],
    where: str,
    among: Collection[str],
    also: Condition = _ANY,
    *,
    parsers: Converters | None = None,
) -> list[list[Any]]:
    """These columns of the rows whose column `where` has one of these values, in no particular order.

    `parsers` are for JSON columns, by name, that are wanted as something else than lists and dicts.
    """
    rows: list[list[Any]] = []
    for chunk in chunks(among):
        listed = one_of(where, chunk)
        with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
            cursor.execute(
                f'SELECT {_quoted(columns)} FROM "{table._meta.db_table}" WHERE {listed.sql} AND ({also.sql})',
                [*listed.parameters, *also.parameters],
            )
            rows += map(list, cursor.fetchall())
    _convert(rows, table, columns, _FROM_DATABASE | (parsers or {}))
    return rows


def load_all(
    table: type[M], where: str, among: Collection[str], also: Condition = _ANY, *, parsers: Converters | None = None
) -> list[M]:
    """As `select`, but as models. Each remembers what it was, so that `save_all` can tell what has changed."""
    columns, rows = list(_types(table)), []
    for values in select(table, columns, where, among, also, parsers=parsers):
        row = new_row(table, zip(columns, values, strict=True), _loaded=values)
        row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
        rows.append(row)
    return rows


def new_row(table: type[M], pairs: Iterable[tuple[str, Any]] = (), /, **values: Any) -> M:
    """For `save_all`. It gets no defaults, so give every column but an automatic key."""
    row = table.__new__(table)
    vars(row).update(pairs, **values, _state=ModelState())
    return row


def copy_of(row: M) -> M:
    twin = type(row).__new__(type(row))
    vars(twin).update(vars(row))
    return twin


def save_all(rows: Sequence[models.Model], *, key: Sequence[str] = ()) -> None:
    """Insert rows, replacing any that has the same `key` columns.

    A row from `load_all` is written only if it has changed. A JSON value has changed once it is replaced, and not
    if it is edited in place.
    """
    whole, changed, columns = [], [], set[str]()
    for row in rows:
        before = vars(row).pop("_loaded", None)
        if before is None:
            whole.append(row)
        elif differing := _differing(row, before):
            changed.append(row)
            columns.update(differing)
    if connections[DEFAULT_DB_ALIAS].vendor == "postgresql":  # There, `_update` would be a statement for each row.
        whole += changed
    elif changed:
        _update(changed, sorted(columns), key)
    if whole:
        _insert(whole, key)


def _differing(row: models.Model, before: list[Any]) -> list[str]:
    values = vars(row)
    return [column for column, old in zip(_types(type(row)), before, strict=True) if values[column] != old]


def _update(rows: Sequence[models.Model], columns: Sequence[str], key: Sequence[str]) -> None:
    """Leaving the other columns out spares their indexes."""
    updates = ", ".join(f'"{column}" = %s' for column in columns)
    same_row = " AND ".join(f'"{column}" = %s' for column in key)
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        statement = f'UPDATE "{rows[0]._meta.db_table}" SET {updates} WHERE {same_row}'
        cursor.executemany(statement, _parameters(rows, [*columns, *key]))


def _insert(rows: Sequence[models.Model], key: Sequence[str]) -> None:
    meta = rows[0]._meta
    columns = [field.attname for field in meta.concrete_fields if field is not meta.auto_field]
    conflict = ""
    if key:
        updates = ", ".join(f'"{column}" = excluded."{column}"' for column in columns)
        conflict = f" ON CONFLICT ({_quoted(key)}) DO UPDATE SET {updates}"
    one_row = f"({', '.join(['%s'] * len(columns))})"
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        for chunk in chunks(_parameters(rows, columns), _MAX_PARAMETERS // len(columns)):
            marks = ", ".join([one_row] * len(chunk))
            statement = f'INSERT INTO "{meta.db_table}" ({_quoted(columns)}) VALUES {marks}{conflict}'
            cursor.execute(statement, list(chain.from_iterable(chunk)))


def _parameters(rows: Sequence[models.Model], columns: Sequence[str]) -> list[list[Any]]:
    read = attrgetter(*columns)
    values = [list(read(row)) for row in rows]
    to_database: Converters = {
        "DateTimeField": cache(connections[DEFAULT_DB_ALIAS].ops.adapt_datetimefield_value),  # A batch has few times.
        "JSONField": lambda value: msgspec.json.encode(value).decode(),
    }
    _convert(values, type(rows[0]), columns, to_database)
    return values


def _convert(rows: list[list[Any]], table: Table, columns: Sequence[str], converters: Converters) -> None:
    for place, column in enumerate(columns):
        if convert := converters.get(column) or converters.get(_types(table)[column]):
            for row in rows:
                if row[place] is not None:
                    row[place] = convert(row[place])


@cache
def _types(table: Table) -> dict[str, str]:
    return {field.attname: field.get_internal_type() for field in table._meta.concrete_fields}


def _quoted(names: Sequence[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)
