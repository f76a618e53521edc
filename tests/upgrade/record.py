"""Runs a release on SQLite and on PostgreSQL, and saves what it wrote. See test_upgrade.py for when and how."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from controller.sandbox.fission import trigger
from tests.support.cluster import Cluster
from tests.support.product import Nsdash, environment, session
from tests.support.production import Production
from tests.support.profile_steps import edit
from tests.support.profiles import limits, profile
from tests.support.receiver import Receiver
from tests.support.services import Services
from tests.support.waiting import until
from tests.upgrade import scene

RELEASES = Path(__file__).with_name("releases")
# What people do in the admin, and the row that a storagesvc would cause.
THROUGH_THE_MODELS = """
from django.contrib.auth.models import User
from django.utils import timezone
from controller.models import Archive, Namespace
from nsdash.access.models import Identity, Profile, Token

profile = Profile.objects.create(user=User.objects.create_user("zoë", password="zoë's password"), limited=True)
profile.namespaces.set(Namespace.objects.filter(name="steady"))
Identity.objects.create(user=User.objects.create_user("sso:someone"), issuer="https://id.example", subject="1")
Token.objects.filter(name="revoked").update(revoked=True)
Archive.objects.create(id="/fission/abc", first_seen=timezone.now(), state="referenced", packages=["steady/hello"])
"""


def live_a_little(app, cluster, source):
    """Leave something in every table of nsdash's own. Returns what the test must know beside the dump."""
    scene.build(cluster)
    managed = [name for name in scene.NAMESPACES if name != "unlabelled"]
    for name in set(managed) - {"by-list"}:
        cluster.label(name)
    for name in scene.TIERED:
        cluster.label(name, "small", "tier")
    cluster.create(profile("small", *scene.KEPT, limits(), tier="small"))
    app.start(FISSION_RESOURCE_NAMESPACES="by-list", NSDASH_REMOVAL_HOLD=2)
    for name in managed:
        app.wait(name)

    leave_credentials(app, cluster)
    cluster.create(trigger("team-listed", "former", "/former", "hello"))
    until(lambda: "/former" in str(app.get("/routes")))
    cluster.delete("HTTPTrigger", "former", "team-listed")
    edit(cluster, profile("small", *scene.KEPT, tier="small"))
    until(lambda: app.get("/namespaces", hold="ProfileRemoval")["count"] == len(scene.TIERED))
    app.post("/namespaces/released/pause")
    app.post("/namespaces/released/release")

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
    until(lambda: app.get("/events", reason="Announced")["count"])
    app.wait_ticks()
    history = {name: app.history(name) for name in managed}
    app.stop()
    objects, object_uids = written(cluster)
    facts = {"tokens": tokens, "uids": scene.namespace_uids(cluster), "history": history}
    return facts | {"objects": objects, "object_uids": object_uids}


def leave_credentials(app, cluster):
    """Wherever a release may store one."""
    cluster.patch("ConfigMap", "settings", "held-1", data={"added": f"{scene.SECRET}-of-a-tenant"})
    until(lambda: "Repaired" in [event["reason"] for event in app.history("held-1")])
    url = f"https://user:{scene.SECRET}@example.com/{scene.SECRET}/code.zip?token={scene.SECRET}"
    cluster.patch("Package", "hello", "steady", spec={"deployment": {"type": "url", "url": url}})
    until(lambda: "ObjectChanged" in [event["reason"] for event in app.history("steady")])


def wait_holds(app, names):
    until(lambda: all((app.wait(name, "leaving")["hold"] or {}).get("reason") == scene.HOLDS[name] for name in names))


def written(cluster):
    """The profiles and the objects that the release wrote, less what the server added, and their UIDs."""
    kinds = "clusterroles,serviceaccounts,rolebindings,resourcequotas,limitranges,configmaps"
    found = json.loads(cluster.kubectl("get", kinds, "-A", "-l", "app.kubernetes.io/managed-by=nsdash", "-o", "json"))
    objects = [*found["items"], *json.loads(cluster.kubectl("get", "tenantprofiles", "-o", "json"))["items"]]
    uids = [item["metadata"].pop("uid") for item in objects]
    for item in objects:
        for field in ("resourceVersion", "creationTimestamp"):
            del item["metadata"][field]
    return objects, uids


def save(stem, dump, facts):
    stem.with_suffix(".sql").write_text(dump, encoding="utf-8")
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in facts.items()]
    stem.with_suffix(".json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def record(name, source, scratch):
    release = RELEASES / name
    release.mkdir(exist_ok=True)
    shutil.copy(source / "docs" / "examples" / "quota.py", release)
    settings = scene.SETTINGS | {"PYTHONPATH": f"{source}:{source / 'docs' / 'examples'}"}
    with Receiver() as receiver:
        record_both(release, source, scratch, settings | {"NSDASH_NOTIFY_URLS": receiver.url, "NSDASH_NOTIFY_AFTER": 0})


def record_both(release, source, scratch, settings):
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
