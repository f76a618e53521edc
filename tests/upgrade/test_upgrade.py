"""A database that a release wrote opens whole in today's code, and nsdash runs on from it.

Each folder in releases/ holds what that release really wrote: a dump for each database, the tokens and cluster objects
that go with it, and the component from its docs. They are frozen. When a test here fails, change the migration.

To add a release, unpack it outside the checkout and record it. The tests find the new folder by themselves.

    mkdir /tmp/release && git archive NAME | tar -x -C /tmp/release
    python -m tests.upgrade NAME /tmp/release

If it has a new table, first make record.py put something into it. Only add to scene.py: older recordings rely on it.
"""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import psycopg
import pytest

from tests.support.cluster import PROVISIONED, Cluster
from tests.support.fission import apply
from tests.support.needs import ROOT
from tests.support.product import Nsdash
from tests.support.production import Production
from tests.support.waiting import until
from tests.upgrade import scene
from tests.upgrade.record import RELEASES

DUMPS = sorted(RELEASES.glob("*/*.sql"))
# Django adds rows to these for each new migration and model.
GROWING = ("django_migrations", "django_content_type", "auth_permission")

# Columns whose content has moved. `test_nsdash_runs_on_from_it` finds it again.
MOVED = (
    "hold",
    "hold_message",
    "holds",
    "held_objects",
    "released_objects",
    "due_part",
    "delivered_up_to",
    "briefed_at",
    "hour",  # It only repeated `at`, for a chart.
)
RENAMED = {"first": "first_of_cause"}


@pytest.fixture(params=DUMPS, ids=lambda dump: f"{dump.parent.name}-{dump.stem}")
def dump(request):
    return request.param


@pytest.fixture
def site(tmp_path):
    with Cluster(tmp_path / "cluster") as cluster:
        scene.build(cluster)
        yield cluster


@pytest.fixture
def app(dump, tmp_path, request):
    """Today's nsdash with the release's component, on an empty database."""
    settings = scene.SETTINGS | {"PYTHONPATH": f"{ROOT}:{dump.parent}"}
    if dump.stem == "sqlite":
        product = Nsdash(tmp_path, "/nonexistent", **settings)
    else:
        product = Production(tmp_path, "/nonexistent", request.getfixturevalue("services"), workers=1, **settings)
    with product:
        yield product


def connect(app):
    if isinstance(app, Production):
        return psycopg.connect(app.settings["DATABASE_URL"])
    app.settings["NSDASH_DATA_DIR"].mkdir(exist_ok=True)
    return closing(sqlite3.connect(app.settings["NSDASH_DATA_DIR"] / "nsdash.sqlite3"))


def restore(app, sql):
    with connect(app) as database:
        if isinstance(app, Production):
            database.execute(sql)
        else:
            database.executescript(sql)


def everything(app):
    """The rows of every table, each by column."""
    listing = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    if isinstance(app, Production):
        listing = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
    tables = {}
    with connect(app) as database:
        for (table,) in database.execute(listing).fetchall():
            cursor = database.execute(f'SELECT * FROM "{table}"')
            columns = [column[0] for column in cursor.description]
            tables[table] = [dict(zip(columns, row, strict=True)) for row in cursor]
    return tables


def as_released(rows, released):
    """Rows in a form that can be compared, without the columns that came after the release."""
    columns = [column for column in released[0] if column not in MOVED] if released else []
    return sorted(repr({each: row[each if each in row else RENAMED[each]] for each in columns}) for row in rows)


@pytest.mark.parametrize("dump", [RELEASES / "c3f3f59" / "postgresql.sql"], ids=["c3f3f59"])
def test_migrating_outlasts_a_deadlock_with_a_running_release(app, dump):
    """The first migration after that release locks two tables, one after the other."""
    restore(app, dump.read_text(encoding="utf-8"))
    with connect(app) as reader, ThreadPoolExecutor() as pool:
        reader.execute("SET deadlock_timeout = '5s'")  # So that the migration is the one to be ended.
        reader.execute("SELECT 1 FROM controller_namespace")
        migrating = pool.submit(app.run, "migrate")
        until(lambda: app.query("SELECT 1 FROM pg_locks WHERE NOT granted"), every=0.01)
        locked = app.query("SELECT 1 FROM pg_locks WHERE granted AND relation = 'controller_cluster'::regclass")
        with suppress(psycopg.errors.DeadlockDetected):  # On a slow machine, the migration has already looked.
            reader.execute("SELECT 1 FROM controller_cluster")
        reader.rollback()
    assert locked and migrating.result().returncode == 0, migrating.result().stderr


def test_migrating_keeps_every_row_and_column(app, dump):
    restore(app, dump.read_text(encoding="utf-8"))
    before = everything(app)
    assert [table for table, rows in before.items() if not rows and table.startswith(("controller_", "access_"))] == []

    migrated = app.run("migrate")
    assert migrated.returncode == 0 and "Sign in" not in migrated.stdout, migrated
    after = everything(app)
    before.pop("access_revision", None)  # Its one row was the version of a cache.
    # An account of single sign-on had a blank profile that nothing read.
    signed_on = {row["user_id"] for row in before.get("access_identity", ())}
    before["access_profile"] = [row for row in before["access_profile"] if row["user_id"] not in signed_on]
    for table, released in before.items():
        assert not any(scene.SECRET in repr(row) for row in after[table]), table
        # A row that had a credential is still there, with other text.
        cleaned = {row["id"] for row in released if scene.SECRET in repr(row)}
        assert cleaned <= {row.get("id") for row in after[table]}, table
        old, new = (
            as_released([row for row in rows if row.get("id") not in cleaned], released)
            for rows in (released, after[table])
        )
        if table == "django_content_type":
            old = sorted(row.replace("'finding'", "'storedfinding'") for row in old)  # The model was renamed.
        if table in GROWING:
            new = [row for row in new if row in old]
        assert new == old, table

    waiting = [
        (receiver["key"], message["id"])
        for receiver in before.get("controller_receiver", ())
        for message in before["controller_notification"]
        if message["id"] > receiver["delivered_up_to"]
    ]
    assert sorted((row["receiver_id"], row["notification_id"]) for row in after["controller_delivery"]) == sorted(
        waiting
    )
    assert all(row["object"] for row in after["controller_announced"] if row["cause"].startswith("finding "))

    shipped = {
        path.stem for package in ("controller", "nsdash") for path in ROOT.glob(f"{package}/**/migrations/0*.py")
    }
    assert shipped <= {row["name"] for row in after["django_migrations"]}


def test_nsdash_runs_on_from_it(app, dump, site):
    facts = json.loads(dump.with_suffix(".json").read_text())
    tokens, sql = facts["tokens"], dump.read_text(encoding="utf-8")
    # A server chooses its own UIDs, so the dump is given those of this cluster.
    for name, uid in facts["uids"].items():
        sql = sql.replace(uid, site.get("Namespace", name)["metadata"]["uid"])
    apply(site, facts["objects"])
    for uid, each in zip(facts.get("object_uids", ()), facts["objects"], strict=False):
        live = site.get(each["kind"], each["metadata"]["name"], each["metadata"].get("namespace", ""))
        sql = sql.replace(uid, live["metadata"]["uid"])
    restore(app, sql)
    tiered = [name for name in scene.TIERED if name in facts["uids"]]
    for name in (*scene.STAYING, *tiered):
        site.label(name)
    for name in tiered:
        site.label(name, "small", "tier")
    objects = site.our_uids()

    app.start(KUBECONFIG=site.kubeconfig)
    app.token = tokens["operator"]
    site.namespace("newcomer", owner="someone")
    app.wait("newcomer")
    app.wait_ticks()

    for name, old in facts["history"].items():
        kept = [{field: event[field] for field in old[0]} for event in app.history(name)[: len(old)]]
        assert [(a, b) for a, b in zip(kept, old, strict=True) if a != b and scene.SECRET not in str(b)] == [], name
    assert {name: app.wait(name, "leaving")["hold"]["reason"] for name in scene.HOLDS} == scene.HOLDS
    assert app.wait("paused")["pause"]["reason"] == 'Zoë\'s "audit"; 100% \\ done'
    assert app.phases("steady") == ["pending", "active"]
    app.wait("departed", "removed")
    assert site.our_uids() - site.our_uids("newcomer") == objects

    def seen_with(token):
        answer = app.http.get(f"{app.url}/api/v1/namespaces", headers={"Authorization": f"Bearer {tokens[token]}"})
        return [each["name"] for each in answer.json()["items"]] if answer.ok else answer.status_code

    assert [seen_with(token) for token in ("limited", "expired", "revoked")] == [["steady"], 401, 401]
    assert app.sign_in().get(f"{app.url}/admin/", allow_redirects=False).status_code == 200
    limited = app.sign_in("zoë", "zoë's password")
    assert [limited.get(f"{app.url}/namespaces/{name}/").status_code for name in ("steady", "paused")] == [200, 404]

    # The pause still blocks repairs, until it is ended.
    site.delete("RoleBinding", "nsdash-fetcher", "paused")
    until(lambda: "Drift" in app.get("/namespaces/paused")["reasons"])
    assert not site.get("RoleBinding", "nsdash-fetcher", "paused")
    app.post("/namespaces/paused/resume")
    until(lambda: site.our_names("paused") == PROVISIONED)

    # The release's component attaches, finds, and detaches what it made before the upgrade.
    assert site.get("ResourceQuota", "tenant-quota", "newcomer")["spec"] == {"hard": {"pods": "50"}}
    assert ["NoOwner" in app.wait(name)["reasons"] for name in ("steady", "newcomer")] == [True, False]
    assert site.get("ResourceQuota", "tenant-quota", "mass-1")
    app.post("/namespaces/mass-1/release")
    app.wait("mass-1", "removed")
    assert (site.our_names("mass-1"), site.get("ResourceQuota", "tenant-quota", "mass-1")) == (set(), None)

    # What a profile no longer wanted is still held, or still released.
    if tiered:
        assert [(app.wait(name)["hold"] or {}).get("reason") for name in tiered] == ["ProfileRemoval"] * 2 + [None]
        assert all(site.get("LimitRange", "tenant", name) for name in tiered)
        app.post("/namespaces/released/resume")
        app.post("/namespaces/held-1/release")
        until(lambda: [name for name in tiered if site.get("LimitRange", "tenant", name)] == ["held-2"])
        assert all(site.get("ConfigMap", "settings", name) for name in tiered)
    stored = b"".join(path.read_bytes() for path in app.settings["NSDASH_DATA_DIR"].glob("nsdash.sqlite3*"))
    assert scene.SECRET.encode() not in stored and scene.SECRET not in repr(everything(app)) + app.log()
    assert "Traceback" not in app.log()
