"""Production settings, HTTPS, and backup and restore."""

import shutil
import subprocess
import sys

import pytest

from tests.support.cluster import PROVISIONED
from tests.support.needs import ROOT
from tests.support.product import environment
from tests.support.production import Production
from tests.support.waiting import until

DATABASE, BROKER = "postgres://user:hunter2@127.0.0.1:1/db", "redis://127.0.0.1:1"


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({}, "needs DATABASE_URL"),
        ({"DATABASE_URL": DATABASE, "NSDASH_SECRET_KEY": "k"}, "REDIS_URL must be set"),
        ({"DATABASE_URL": DATABASE, "REDIS_URL": BROKER}, "NSDASH_SECRET_KEY must be set"),
        (
            {"DATABASE_URL": "mysql://u:hunter2@h/db", "REDIS_URL": BROKER, "NSDASH_SECRET_KEY": "k"},
            "DATABASE_URL is not valid",
        ),
        ({"DATABASE_URL": DATABASE, "REDIS_URL": BROKER, "NSDASH_SECRET_KEY": "k"}, "Cannot use the database"),
    ],
)
def test_half_given_settings_stop_start_up_with_one_line(nsdash, settings, said):
    done = nsdash.run("worker", **settings)
    [line] = done.stderr.splitlines()
    assert done.returncode == 1 and said in line and "hunter2" not in line


def test_the_deploy_check_is_clean_and_only_loopback_may_use_plain_http(cluster, services, tmp_path):
    with Production(
        tmp_path, cluster.kubeconfig, services, workers=0, NSDASH_ALLOWED_HOSTS="https://nsdash.example/"
    ) as app:
        command = [sys.executable, ROOT / "manage.py", "check", "--deploy", "--fail-level", "WARNING"]
        checked = subprocess.run(command, env=environment(**app.settings), capture_output=True, text=True)
        assert "no issues (0 silenced)" in checked.stdout, checked.stderr
        assert "nsdash migrate" in app.run("web", "--port", app.port).stderr
        app.start(fresh=False)
        assert "No worker has run yet" in app.sign_in().get(app.url).text

        def from_outside(**headers):
            return app.http.get(
                f"{app.url}/login/", headers={"Host": "nsdash.example"} | headers, allow_redirects=False
            )

        assert from_outside().headers["Location"] == "https://nsdash.example/login/"
        assert "Secure" in from_outside(**{"X-Forwarded-Proto": "https"}).headers["Set-Cookie"]
        assert from_outside(Host="other.example").status_code == 400


def survives_a_restore(app, cluster, prefix, back_up, restore):
    kept, left, came = (f"{prefix}-{name}" for name in ("kept", "left", "came"))
    app.start()
    for name in (kept, left):
        cluster.namespace(name)
        app.wait(name)
    app.post(f"/namespaces/{kept}/pause", reason="before the backup")
    history = app.history(kept)
    back_up()
    app.stop()
    cluster.unlabel(left)
    cluster.namespace(came)
    restore()
    app.start(fresh=False)
    if isinstance(app, Production):
        until(lambda: app.request("GET", "/summary").status_code == 401)
        assert app.run("token", "confirm", "tests").returncode == 0
    app.wait(came, timeout=90)  # In production, the last Lease has to expire first.
    assert app.wait(left, "leaving")["hold"]["reason"] == "DatabaseRestored"
    app.post(f"/namespaces/{left}/release")
    app.wait(left, "removed")
    assert (app.wait(kept)["pause"]["reason"], app.history(kept)) == ("before the backup", history)
    assert (cluster.our_names(kept), cluster.our_names(left)) == (PROVISIONED, set())
    app.sign_in()


def test_a_postgresql_backup_restores(cluster, services, tmp_path):
    with Production(tmp_path, cluster.kubeconfig, services, workers=1) as app:

        def restore():
            app.settings["DATABASE_URL"] = services.new_database()["DATABASE_URL"]
            services.run("pg_restore", "--no-owner", "--dbname", app.settings["DATABASE_URL"], "nsdash.dump")

        dump = ("pg_dump", "--format=custom", "--file=nsdash.dump", app.settings["DATABASE_URL"])
        survives_a_restore(app, cluster, "pg", lambda: services.run(*dump), restore)


def test_a_sqlite_backup_restores(cluster, nsdash, tmp_path):
    data, copy = nsdash.settings["NSDASH_DATA_DIR"], tmp_path / "backup.sqlite3"

    def back_up():
        assert nsdash.run("backup", copy).returncode == 0
        assert "already exists" in nsdash.run("backup", copy).stderr

    def restore():
        shutil.rmtree(data)
        data.mkdir()
        shutil.copy(copy, data / "nsdash.sqlite3")

    survives_a_restore(nsdash, cluster, "lite", back_up, restore)
