"""Runs a release on SQLite and on PostgreSQL, and saves what it wrote. See test_upgrade.py for when and how."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from tests.support.cluster import Cluster
from tests.support.product import Nsdash, environment, session
from tests.support.production import Production
from tests.support.services import Services
from tests.support.waiting import until
from tests.upgrade import scene

RELEASES = Path(__file__).with_name("releases")
# What people do in the admin, and the row that a storagesvc would cause.
THROUGH_THE_MODELS = """
from django.contrib.auth.models import User
from django.utils import timezone
from controller.models import Archive, Namespace
from nsdash.access.models import Profile, Token

profile = Profile.objects.create(user=User.objects.create_user("zoë", password="zoë's password"), limited=True)
profile.namespaces.set(Namespace.objects.filter(name="steady"))
Token.objects.filter(name="revoked").update(revoked=True)
Archive.objects.create(id="/fission/abc", first_seen=timezone.now(), state="referenced", packages=["steady/hello"])
"""


def live_a_little(app, cluster, source):
    """Leave something in every table of nsdash's own. Returns what the test must know beside the dump."""
    scene.build(cluster)
    managed = [name for name in scene.NAMESPACES if name != "unlabelled"]
    for name in set(managed) - {"by-list"}:
        cluster.label(name)
    app.start(FISSION_RESOURCE_NAMESPACES="by-list", NSDASH_REMOVAL_HOLD=2)
    for name in managed:
        app.wait(name)

    cluster.unlabel("departed")
    app.wait("departed", "removed")
    app.post("/namespaces/paused/pause", reason='Zoë\'s "audit"; 100% \\ done')
    app.post("/namespaces/paused-a-while/pause", reason="For ten years", expires_in=3650 * 86400)
    for name in scene.MASS:
        cluster.unlabel(name)
    wait_holds(app, scene.MASS)
    app.restart(FISSION_RESOURCE_NAMESPACES="", NSDASH_REMOVAL_HOLD="")
    cluster.unlabel("team-listed")
    wait_holds(app, scene.HOLDS)

    options = {
        "operator": ["--role", "operator"],
        "limited": ["--namespace", "steady"],
        "expired": ["--expires", "1s"],
        "revoked": [],
    }
    tokens = {name: app.run("token", "create", name, *more).stdout.strip() for name, more in options.items()}
    shell = [sys.executable, source / "manage.py", "shell", "-c", THROUGH_THE_MODELS]
    subprocess.run(shell, env=environment(**app.settings), cwd=app.folder, check=True)
    app.sign_in()
    stranger = session()
    stranger.get(f"{app.url}/login/")
    form = {"username": "nobody", "password": "wrong", "csrfmiddlewaretoken": stranger.cookies["csrftoken"]}
    stranger.post(f"{app.url}/login/", data=form)
    app.wait_ticks()
    history = {name: app.history(name) for name in managed}
    app.stop()
    return {"tokens": tokens, "uids": scene.namespace_uids(cluster), "history": history, "objects": written(cluster)}


def wait_holds(app, names):
    until(lambda: all((app.wait(name, "leaving")["hold"] or {}).get("reason") == scene.HOLDS[name] for name in names))


def written(cluster):
    """The objects that the release put into the cluster, less what the server added."""
    kinds = "clusterroles,serviceaccounts,rolebindings,resourcequotas"
    found = json.loads(cluster.kubectl("get", kinds, "-A", "-l", "app.kubernetes.io/managed-by=nsdash", "-o", "json"))
    for item in found["items"]:
        for field in ("uid", "resourceVersion", "creationTimestamp"):
            del item["metadata"][field]
    return found["items"]


def save(stem, dump, facts):
    stem.with_suffix(".sql").write_text(dump, encoding="utf-8")
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in facts.items()]
    stem.with_suffix(".json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def record(name, source, scratch):
    release = RELEASES / name
    release.mkdir(exist_ok=True)
    shutil.copy(source / "docs" / "examples" / "quota.py", release)
    settings = scene.SETTINGS | {"PYTHONPATH": f"{source}:{source / 'docs' / 'examples'}"}

    with Cluster(scratch / "first") as cluster, Nsdash(scratch / "sqlite", cluster.kubeconfig, **settings) as app:
        facts = live_a_little(app, cluster, source)
        with closing(sqlite3.connect(app.settings["NSDASH_DATA_DIR"] / "nsdash.sqlite3")) as database:
            save(release / "sqlite", "\n".join(database.iterdump()) + "\n", facts)

    with (
        Cluster(scratch / "second") as cluster,
        Services() as services,
        Production(scratch / "postgresql", cluster.kubeconfig, services, workers=1, **settings) as app,
    ):
        facts = live_a_little(app, cluster, source)
        dump = services.run("pg_dump", "--no-owner", "--encoding=UTF8", "--inserts", app.settings["DATABASE_URL"])
        # Without comments and psql's own commands, a driver can run it.
        lines = [line for line in dump.stdout.splitlines() if line and not line.startswith(("--", "\\"))]
        save(release / "postgresql", "\n".join(lines) + "\n", facts)
