"""A full disk, a read-only server and a damaged page are named as the cause, and reads go on."""

import json

import psycopg
import pytest

from controller.database.db import ADVISORY_LOCK
from controller.sandbox.processes import free_port
from tests.support.disk import OnSmallDisk, SmallDisk, damage
from tests.support.production import Production
from tests.support.waiting import until

FULL, READ_ONLY, DAMAGED = "disk is full", "database is read-only", "file is damaged"
NEWER = "A newer nsdash has migrated the database"


@pytest.fixture
def disk(tmp_path):
    with SmallDisk(tmp_path / "disk") as mounted:
        yield mounted


def one_line(done):
    assert done.returncode == 1 and len(done.stderr.splitlines()) == 1, done.stderr
    return done.stderr


def assert_named_to_readers(app, browser, cause):
    def named():
        controller = app.get("/summary")["controller"]
        assert controller["stale"] and cause in controller["reason"], controller
        return True

    until(named, 40)
    assert cause in browser.get(f"{app.url}/namespaces/").text
    assert cause in app.run("status", NSDASH_URL=app.url, NSDASH_TOKEN=app.token).stderr
    for path in ("/healthz", "/readyz"):
        probe = app.http.get(app.url + path)
        assert probe.status_code == 200 and cause in probe.json()["database"]


def assert_doctor_fails(app, cause):
    done = app.run("doctor", "-o", "json")
    [check] = [check for check in json.loads(done.stdout)["items"] if check["name"] == "database"]
    assert done.returncode == 1 and not check["ok"] and cause in check["message"] and check["fix"]


def assert_only_reads_work(app, unused_token, cause):
    """A token's first use is one that nsdash would like to write down."""
    for path in ("/metrics", "/api/v1/namespaces", "/activity/export.csv"):
        assert app.http.get(app.url + path, headers={"Authorization": f"Bearer {unused_token}"}).status_code == 200
    refused = app.request("POST", "/pause")
    assert refused.status_code == 503 and cause in refused.json()["detail"]


def test_a_full_disk_is_named_keeps_reads_working_and_ends_by_itself(cluster, disk, tmp_path):
    with OnSmallDisk(tmp_path, cluster.kubeconfig, disk) as app:
        cluster.namespace("before-full")
        app.start().wait("before-full")
        browser, unused = app.sign_in(), app.run("token", "create", "unused").stdout.strip()
        limited = app.run("token", "create", "limited", "--namespace", "before-full").stdout.strip()
        disk.fill()
        until(lambda: app.request("POST", "/resync").status_code == 503)  # The journal may have room left.
        cluster.namespace("while-full")
        assert_named_to_readers(app, browser, FULL)
        assert_only_reads_work(app, unused, FULL)
        assert FULL in app.http.get(f"{app.url}/api/v1/summary", headers={"Authorization": f"Bearer {limited}"}).text
        form = {
            "action": "pause",
            "everything": "yes",
            "reason": "why",
            "csrfmiddlewaretoken": browser.cookies["csrftoken"],
        }
        assert FULL in browser.post(f"{app.url}/actions/", data=form).json()["detail"]
        assert_doctor_fails(app, FULL)
        assert FULL in one_line(app.run("token", "create", "late"))
        assert FULL in one_line(app.run("backup", disk.path / "copy"))
        assert {path.name for path in disk.from_outside.iterdir()} == {"data", "filler"}
        assert app.run("backup", tmp_path / "elsewhere").returncode == 0

        disk.make_room()
        app.wait("while-full")
        app.wait_fresh()
        assert app.run("backup", disk.path / "copy").returncode == 0
        log = app.log()
        assert (log.count(FULL), log.count("works again"), log.count("Traceback")) == (1, 1, 0)

        app.stop()
        disk.fill()
        assert FULL in one_line(app.run("up", "--port", app.port))
        assert FULL in one_line(app.run("up", "--port", app.port, NSDASH_DATA_DIR=disk.path / "new"))
        assert list((disk.from_outside / "new").iterdir()) == []


def test_a_damaged_page_is_named_and_stops_the_next_start(cluster, nsdash, tmp_path):
    cluster.namespace("before-damage")
    nsdash.start().wait("before-damage")
    browser = nsdash.sign_in()
    damage(nsdash.settings["NSDASH_DATA_DIR"] / "nsdash.sqlite3", "controller_event")
    cluster.namespace("after-damage")
    assert_named_to_readers(nsdash, browser, DAMAGED)
    for refused in (nsdash.request("GET", "/events"), browser.get(f"{nsdash.url}/activity/")):
        assert refused.status_code == 503 and DAMAGED in refused.json()["detail"]
    assert_doctor_fails(nsdash, DAMAGED)
    assert DAMAGED in one_line(nsdash.run("backup", tmp_path / "copy"))
    assert not (tmp_path / "copy").exists()
    assert (nsdash.log().count(DAMAGED), nsdash.log().count("Traceback")) == (1, 0)
    nsdash.stop()
    assert DAMAGED in one_line(nsdash.run("up", "--port", nsdash.port))


def test_a_read_only_postgresql_is_named_by_a_web_process_that_never_wrote(cluster, services, tmp_path):
    with Production(tmp_path, cluster.kubeconfig, services, workers=1) as app:
        url = app.settings["DATABASE_URL"]

        def set_read_only(value):
            with psycopg.connect(url, autocommit=True, options="-c default_transaction_read_only=off") as admin:
                admin.execute(f"ALTER DATABASE {admin.info.dbname} SET default_transaction_read_only = {value}")
                if value == "on":  # As a failover does.
                    others = "datname = current_database() AND pid != pg_backend_pid()"
                    admin.execute(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}")

        app.start()
        browser, unused = app.sign_in(), app.run("token", "create", "unused").stdout.strip()
        set_read_only("on")
        cluster.namespace("while-read-only")
        assert_named_to_readers(app, browser, READ_ONLY)
        assert_only_reads_work(app, unused, READ_ONLY)
        assert_doctor_fails(app, READ_ONLY)

        set_read_only("off")
        app.wait("while-read-only")
        app.wait_fresh()
        until(lambda: all(app.request("POST", "/resync").status_code == 202 for _ in range(16)))
        assert (tmp_path / "worker-0.log").read_text().count(READ_ONLY) == 1 and "Traceback" not in app.log()


def test_a_process_that_meets_a_newer_schema_writes_nothing_and_says_why(cluster, services, tmp_path):
    with Production(tmp_path, cluster.kubeconfig, services, workers=1) as app:
        cluster.namespace("before-newer")
        app.start().wait("before-newer")
        with psycopg.connect(app.settings["DATABASE_URL"]) as newer:
            newer.execute("SELECT pg_advisory_xact_lock(%s)", [ADVISORY_LOCK])
            newer.execute("INSERT INTO django_migrations (app, name, applied) VALUES ('controller', '9999_x', now())")
            newer.execute("ALTER TABLE controller_event RENAME message TO text")
        until(lambda: NEWER in app.said_since_start("worker-0"))
        writes = cluster.nsdash_writes()
        cluster.namespace("after-newer")
        cluster.unlabel("before-newer")

        for refused in (app.request("GET", "/events"), app.request("POST", "/pause")):
            assert refused.status_code == 503 and NEWER in refused.json()["detail"]
        assert_doctor_fails(app, NEWER)
        for command in (["migrate"], ["worker"], ["web", "--port", free_port()], ["token", "create", "late"]):
            assert NEWER in one_line(app.run(*command))
        # `doctor` has reviewed its own access, which changes nothing.
        assert [each for each in cluster.nsdash_writes()[len(writes) :] if "selfsubject" not in each[1]] == []
        assert app.query("SELECT name, phase FROM controller_namespace WHERE name LIKE '%-newer'") == [
            ("before-newer", "active")
        ]
