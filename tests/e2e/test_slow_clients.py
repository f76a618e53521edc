"""Real sockets that stop reading or sending, against a running nsdash with a long history."""

import csv
import socket
import sqlite3
from contextlib import ExitStack, closing

import pytest

from tests.support.product import Nsdash

ROWS = 100_000


@pytest.fixture(scope="module")
def app(cluster, tmp_path_factory):
    with Nsdash(tmp_path_factory.mktemp("nsdash"), cluster.kubeconfig) as product:
        product.start()
        path = product.settings["NSDASH_DATA_DIR"] / "nsdash.sqlite3"
        with closing(sqlite3.connect(path, timeout=20)) as database, database:
            database.executemany(
                "INSERT INTO controller_event (at, actor, reason, message, phase) "
                "VALUES (datetime('now'), 'test', 'Filler', ?, '')",
                ([f"{number} {'x' * 150}"] for number in range(ROWS)),
            )
        yield product


def begin(app, line, *headers):
    client = socket.create_connection(("127.0.0.1", app.port), timeout=30)
    client.sendall(
        "\r\n".join([line, "Host: localhost", f"Authorization: Bearer {app.token}", *headers, "\r\n"]).encode()
    )
    return client


def assert_everything_answers(app):
    for path in ("/healthz", "/readyz", "/", "/api/v1/summary", "/metrics", "/static/nsdash/console.js"):
        assert app.http.get(app.url + path, headers={"Authorization": f"Bearer {app.token}"}, timeout=30).ok, path


def test_rule_22_fifty_stalled_exports_hold_up_nothing_not_even_another_export(app):
    with ExitStack() as stack:
        stalled = [stack.enter_context(begin(app, "GET /activity/export.csv HTTP/1.1")) for _ in range(50)]
        assert [client.recv(12) for client in stalled] == [b"HTTP/1.1 200"] * 50
        assert_everything_answers(app)
        whole = app.sign_in().get(f"{app.url}/activity/export.csv?reason=Filler", timeout=60)
    assert whole.headers["Content-Type"] == "text/csv; charset=utf-8"
    assert whole.headers["Content-Disposition"] == 'attachment; filename="nsdash-activity.csv"'
    heading, *lines = whole.content.decode().splitlines()
    assert heading == "\ufeffat,namespace,actor,reason,message,uid"
    assert [int(row[4].split()[0]) for row in csv.reader(lines)] == list(reversed(range(ROWS)))


def test_rule_22_bodies_that_never_finish_hold_up_nothing_and_do_nothing(app):
    with ExitStack() as stack:
        for _ in range(20):
            stack.enter_context(begin(app, "POST /api/v1/pause HTTP/1.1", "Content-Length: 16"))
        assert_everything_answers(app)
    assert_everything_answers(app)
    assert app.get("/summary")["controller"]["pause"] is None
    assert "Traceback" not in app.log()
