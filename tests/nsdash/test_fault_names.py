"""The faults that are too costly to cause for real in every run."""

import resource
import sqlite3

import psycopg
import pytest
from django.db import DatabaseError, connection

from controller.database import faults


def as_django_raises(cause):
    error = DatabaseError(str(cause))
    error.__cause__ = cause
    return error


@pytest.mark.parametrize(
    ("cause", "fault"),
    [
        (psycopg.errors.DiskFull(), faults.FULL),
        (psycopg.OperationalError("FATAL: could not write init file: No space left on device"), faults.FULL),
        (psycopg.errors.DataCorrupted(), faults.DAMAGED),
        (psycopg.errors.IndexCorrupted(), faults.DAMAGED),
        (psycopg.errors.UniqueViolation(), None),
        (psycopg.OperationalError("connection refused"), None),
    ],
)
def test_postgresqls_errors_are_told_apart(cause, fault):
    assert faults.cause_of(as_django_raises(cause)) is fault


def test_a_limit_on_file_size_is_not_taken_for_a_failing_disk(tmp_path, monkeypatch):
    path = tmp_path / "nsdash.sqlite3"
    monkeypatch.setitem(connection.settings_dict, "NAME", path)
    database, before = sqlite3.connect(path), resource.getrlimit(resource.RLIMIT_FSIZE)
    database.execute("PRAGMA journal_mode=WAL")
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, before[1]))
    try:
        with pytest.raises(sqlite3.OperationalError) as raised:
            database.execute("CREATE TABLE large AS SELECT randomblob(2000000)")
        fault = faults.cause_of(as_django_raises(raised.value))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
        database.close()
    assert fault is faults.SIZE_LIMIT
