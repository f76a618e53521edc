"""The unit tests run on SQLite. Those of the SQL that nsdash writes itself run here again, on PostgreSQL."""

import os
import subprocess
import sys

FILES = ("models/test_rows.py", "leader/test_echoes.py", "dispatch/test_statuses_of_a_claim.py")


def test_the_bulk_reads_and_writes_on_postgresql(services, pytestconfig):
    paths = [f"tests/controller/{each}" for each in FILES]
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "--quiet", "--ds", "tests.support.postgres_settings", *paths],
        cwd=pytestconfig.rootpath,
        env=os.environ | {"TESTS_DATABASE_URL": services.new_database()["DATABASE_URL"]},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr
