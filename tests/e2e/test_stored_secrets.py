"""The migration that cleans what earlier releases stored. The rows are worded and cut as b5d99e5 did it."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import psycopg
import pytest

from controller.kube.kinds import encode
from controller.notifications.escaping import escape_markup
from controller.sandbox import fission
from tests.support.needs import ROOT
from tests.support.objects import from_manifest
from tests.support.product import Nsdash, environment
from tests.support.production import Production

SECRET = "fakestored"
URL = f"https://ann:{SECRET}@store.test/{SECRET}/app.zip?sig={SECRET}"
CONDITION = f"dial amqp://ann:{SECRET}@mq.test: EOF"
CUT_VALUE = json.dumps([{"env": [{"name": "A", "value": f'{SECRET}"; b was ), {SECRET} ' * 30}]}])[:300]
WRITES = {
    "ConfigMap/settings": (f'data.a was "{SECRET}"; data.b was null', "data.a differed; data.b was null"),
    "Deployment/agent": (
        f"spec.containers was {CUT_VALUE}; spec.replicas was 0",
        "spec.containers differed; spec.replicas was 0",
    ),
    "ResourceQuota/tenant": ('spec.hard.secrets was "9"',) * 2,
}
OLD_REPAIR, NEW_REPAIR = (
    ", ".join(f"{title} ({each[side]})" for title, each in WRITES.items()) + "." for side in (0, 1)
)
MESSAGES = {
    OLD_REPAIR: NEW_REPAIR,
    f'ConfigMap/a (data.a was "{SECRET} and then cu…': "ConfigMap/a (data.a differed",
    f'ConfigMap/a differs: data.a was "{SECRET}". It is not repaired.': (
        "ConfigMap/a differs: data.a differed. It is not repaired."
    ),
    f'patch: Invalid value: "{{\\"data\\":{{\\"a\\":\\"{SECRET}…': "patch: Invalid value: ***",
    f"Package/p was changed: archives was https://a.test/{SECRET}, and is https://b.test/{SECRET}.": (
        "Package/p was changed: archives was https://a.test/***, and is https://b.test/***."
    ),
    "The API server refused ConfigMap/a of TenantProfile/profile: password=theirs is too odd": (
        "The API server refused ConfigMap/a of TenantProfile/profile: *** is too odd"
    ),
    CONDITION: "dial amqp://***@mq.test: EOF",
    "RoleBinding/a (it was missing), Role/b (rules was []).": "RoleBinding/a (it was missing), Role/b (rules was []).",
}
CUT_LOG = f"{SECRET}@git.test {'x ' * 800}"[: 1500 - len(URL)] + URL
PACKAGE = encode(from_manifest(fission.package("shop", "p", "env", "failed", "no", URL)))
NOW = "2026-01-01 00:00:00"
MANY = 1100  # More than two batches.


class Database:
    def __init__(self, app):
        self.app, self.is_sqlite = app, not isinstance(app, Production)
        self.texts_after_each_run = []

    def connect(self):
        if self.is_sqlite:
            return closing(sqlite3.connect(self.app.settings["NSDASH_DATA_DIR"] / "nsdash.sqlite3"))
        return psycopg.connect(self.app.settings["DATABASE_URL"])

    def manage(self, *arguments):
        command = [sys.executable, ROOT / "manage.py", *arguments]
        done = subprocess.run(command, env=environment(**self.app.settings), capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    def column(self, query):
        with self.connect() as connection:
            return [row[0] for row in connection.execute(query)]

    def json(self, query):
        return [json.loads(each) if isinstance(each, str) else each for each in self.column(query)]

    def texts(self):
        columns = (("event", "message"), ("finding", "message"), ("clusterobject", "data"))
        return [self.column(f"SELECT {column} FROM controller_{table} ORDER BY id") for table, column in columns]

    def everything(self):
        if self.is_sqlite:
            return b"".join(path.read_bytes() for path in self.app.settings["NSDASH_DATA_DIR"].glob("*.sqlite3*"))
        return self.app.services.run("pg_dump", "-d", self.app.settings["DATABASE_URL"]).stdout.encode()


def old_rows():
    own = {"namespace_id": "u"}
    yield "Namespace", {"uid": "u", "name": "shop", "first_seen": NOW, "phase_since": NOW}
    event = own | {"at": NOW, "hour": 0, "actor": "nsdash", "reason": "Plain"}
    for message in [*MESSAGES, *[CONDITION] * MANY]:
        yield "Event", event | {"message": message}
    writes = [{"object": title, "detail": old} for title, (old, _) in WRITES.items()]
    yield "Event", event | {"reason": "Repaired", "data": {"objects": writes}}
    yield "Event", event | {"data": {"changes": [{"field": "archives", "old": f"https://a.test/{SECRET}", "new": ""}]}}
    yield "Event", event | {"actor": "admin", "reason": "Paused", "message": "Paused: new token: number 2"}
    for message in (*MESSAGES, f"The build failed. Its log ends:\n{CUT_LOG}"):
        yield "Finding", own | {"component": "c", "message": message, "redacted": message, "first": True}
        yield (
            "Notification",
            {"at": NOW, "body": f"{escape_markup(message.partition('Its log')[0])}\nhttps://nsdash.test/?a=b"},
        )
    item = {"kind": "ConfigMap", "name": "a", "detail": f'data.a was "{SECRET}"', "form": {"data.a": "00"}}
    status = {"message": CONDITION, "details": {"triggers": [{"cause": CONDITION}]}, "inventory": [item]}
    yield "ComponentStatus", own | status | {"component": "c", "findings_digest": "old"}
    yield "Notice", {"namespace": "other", "message": CONDITION}
    yield "Cluster", {"problem": CONDITION, "control_plane": {"services": {"router": {"cause": CONDITION}}}}
    route = dict.fromkeys(("prefix", "created", "rank", "live", "partial"), 0) | {"methods": [], "functions": []}
    yield "Route", route | {"detail": CONDITION}
    package = json.loads(PACKAGE) | {"urls": [URL], "source_url": URL}
    package.pop("archive_keys", None)
    projections = {
        "p": package,
        "log": package | {"log": CUT_LOG},
        "scaled": {"kind": "ScaledObject", "mark": {"message": CONDITION}},
        "shop": {"kind": "Namespace", "labels": {"token": "a1"}, "annotations": {"a": CONDITION, "b": "b", "c": None}},
        "profile": {
            "kind": "TenantProfile",
            "keeps": False,
            "templates": [
                {"api_version": "v1", "kind": "ConfigMap", "name": "a", "body": {"data": {"a": "password=theirs"}}}
            ],
        },
    }
    for name, data in projections.items():
        yield "ClusterObject", {"kind": data["kind"], "name": name, "data": json.dumps(data)}


# It uses the models as they were before the migration. SQLite's own setting differs between builds.
STORE = """
import json, sys
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader
apps = MigrationLoader(connection).project_state(("controller", "0008_cluster_lease")).apps
if connection.vendor == "sqlite":
    connection.cursor().execute("PRAGMA secure_delete=OFF")
with transaction.atomic():
    for model, fields in json.load(open({file!r})):
        apps.get_model("controller", model).objects.create(**fields)
apps.get_model("controller", "Event").objects.filter(reason="Expired").delete()
"""


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def database(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    if request.param == "sqlite":
        database = Database(Nsdash(folder, "/nonexistent"))
    else:
        database = Database(Production(folder, "/nonexistent", request.getfixturevalue("services")))
    expired = ("Event", {"at": NOW, "hour": 0, "reason": "Expired", "message": f"{SECRET} " * 100_000})
    (folder / "rows.json").write_text(json.dumps([*old_rows(), expired]))
    database.manage("migrate", "controller", "0008")
    database.manage("shell", "-c", STORE.format(file=str(folder / "rows.json")))
    assert SECRET.encode() in database.everything()
    with database.connect() as idle:  # While it is open, SQLite does not remove the write-ahead log by itself.
        idle.execute("SELECT count(*) FROM django_migrations").fetchall()
        idle.commit()
        for _ in range(2):  # The migration after this one cannot be undone, so the second run is made here.
            database.manage("migrate", "controller", "0008")
            database.manage("migrate", "controller", "0009")
            database.texts_after_each_run.append(database.texts())
        database.manage("migrate", "controller", "0011")
        yield database


def test_nothing_is_left_in_any_row_free_page_or_log(database):
    assert database.everything().count(SECRET.encode()) == 0


def test_history_keeps_every_line_and_its_cause(database):
    messages = database.column("SELECT message FROM controller_event ORDER BY id")
    assert messages[: len(MESSAGES)] == list(MESSAGES.values())
    assert len(messages) == len(MESSAGES) + MANY + 3 and messages[-1] == "Paused: new token: number 2"
    [data] = database.json("SELECT data FROM controller_event WHERE reason = 'Repaired'")
    assert data == {"objects": [{"object": title, "detail": new} for title, (_, new) in WRITES.items()]}


def test_notifications_stay_inert_and_keep_their_link(database):
    bodies = database.column("SELECT body FROM controller_notification ORDER BY id")
    assert bodies[:-1] == [f"{escape_markup(message)}\nhttps://nsdash.test/?a=b" for message in MESSAGES.values()]


def test_an_inventory_keeps_all_but_the_value_and_changed_findings_will_be_written_again(database):
    [[item]] = database.json("SELECT inventory FROM controller_componentstatus")
    assert item == {"kind": "ConfigMap", "name": "a", "detail": "data.a differed", "form": {"data.a": "00"}}
    assert database.column("SELECT findings_digest FROM controller_componentstatus") == ["outdated"]


def test_projections_become_what_a_list_would_give_and_a_profile_keeps_no_content(database):
    def stored(name):
        return database.column(f"SELECT data FROM controller_clusterobject WHERE name = '{name}'")[0]

    assert stored("p") == PACKAGE and "password=theirs" not in stored("profile")
    namespace = json.loads(stored("shop"))
    assert (namespace["labels"], namespace["annotations"]) == ({"token": "a1"}, {"a": None, "b": "b", "c": None})


def test_running_it_again_changes_nothing(database):
    once, twice = database.texts_after_each_run
    assert all(once) and once == twice
