"""What the first release stored, and what its components read, still fits."""

import json
import sqlite3
from contextlib import closing

import pytest

from controller.components import Snapshot
from controller.config import Config
from controller.fission.view import Objects
from controller.kube.kinds import decode, encode
from controller.sandbox import fission
from tests.support.objects import KINDS, from_manifest, make, view
from tests.upgrade.record import RELEASES

WORKLOAD = "executor function environment tenant"
ROLLOUT = "wanted available since failure"
# Besides kind, namespace, name, uid and created.
FIRST_RELEASE = {
    "Namespace": "labels blockers",
    "ServiceAccount": "",
    "RoleBinding": "roleRef subjects",
    "ClusterRoleBinding": "roleRef subjects",
    "ClusterRole": "rules",
    "Environment": "poolsize builder resourceVersion",
    "Function": "environment package executor minScale startup ports",
    "Package": "environment status log updated urls",
    "HTTPTrigger": "host path prefix methods functions reference",
    "FissionTenant": "spec conditions",
    "FissionService": "service version env",
    "Builder": f"{ROLLOUT} environment resourceVersion",
    "Deployment": f"{WORKLOAD} {ROLLOUT}",
    "Service": WORKLOAD,
    "Pod": f"{WORKLOAD} specialised ready address",
}


@pytest.mark.parametrize("kind", FIRST_RELEASE)
def test_every_released_key_is_written_even_when_empty_and_is_enough_to_decode(kind):
    keys = ["kind", "namespace", "name", "uid", "created", *FIRST_RELEASE[kind].split()]
    stored = json.loads(encode(make(KINDS[kind], "x", "", uid="", created=0)))
    assert set(keys) <= stored.keys()
    assert decode(KINDS[kind], json.dumps({key: stored[key] for key in keys})).name == "x"


def test_a_kinds_name_gives_plain_dicts():
    snapshot = view(from_manifest(fission.function("a", "f", "env", "pkg", "newdeploy", 2)))
    [function] = snapshot.all("Function")
    assert type(function) is dict and function == snapshot.get("Function", "f")
    assert (function["kind"], function["environment"], function["minScale"]) == ("Function", ["a", "env"], 2)
    assert (snapshot.get("Function", "none"), snapshot.all("Unheard"), snapshot.served) == (None, [], "yes")


@pytest.mark.parametrize("dump", sorted(RELEASES.glob("*/sqlite.sql")), ids=lambda dump: dump.parent.name)
def test_the_rows_of_a_released_database_decode_and_lose_nothing(dump):
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(dump.read_text(encoding="utf-8"))
        rows = database.execute("SELECT namespace, kind, name, data FROM controller_clusterobject").fetchall()
    objects = Objects()
    for row in rows:
        objects.add(*row)
    snapshot = Snapshot("", "", Config(), 0, objects)
    assert len({kind for _, kind, _, _ in rows}) > 5
    for namespace, kind, name, data in (row for row in rows if row[1] in KINDS):
        again = json.loads(encode(snapshot.get(KINDS[kind], name, namespace)))
        assert json.loads(data).items() <= again.items()
