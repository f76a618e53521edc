"""Rule 16 on a real API server: a cluster has one nsdash that writes, and a restored database knows that it is one."""

import json
import shutil
import signal

import pytest

from tests.support.chart import install_chart_account
from tests.support.cluster import PROVISIONED, Cluster
from tests.support.product import Nsdash
from tests.support.profile_steps import add, pods_allowed, tenants
from tests.support.profiles import profile, quota
from tests.support.waiting import until


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path / "cluster") as running:
        yield running


@pytest.fixture
def first(cluster, tmp_path):
    with Nsdash(tmp_path / "first", install_chart_account(cluster), NSDASH_REMOVAL_GRACE="1s") as app:
        yield app


@pytest.fixture
def second(first, tmp_path):
    with Nsdash(tmp_path / "second", first.settings["KUBECONFIG"], NSDASH_REMOVAL_GRACE="1s") as app:
        yield app


def controller(app):
    return app.get("/summary")["controller"]


def doctor(app, name):
    return next(each for each in json.loads(app.run("doctor", "-o", "json").stdout)["items"] if each["name"] == name)


def holds(app):
    return {row["name"]: row["hold"]["reason"] for row in app.get("/namespaces", hold="any")["items"]}


def works(app, token):
    return app.http.get(f"{app.url}/api/v1/summary", headers={"Authorization": f"Bearer {token}"}).ok


def test_a_second_nsdash_only_observes_until_the_first_has_gone_and_then_holds_what_was_pending(cluster, first, second):
    add(cluster, first.start(), profile("small", quota(), tier="small"))
    leaving, losing = tenants(cluster, first, "small", 2)
    second.start().wait_count("active", 2)
    first.post("/pause")
    cluster.unlabel(leaving)
    cluster.label(losing, "smal", "tier")
    second.wait(leaving, "leaving")
    first.restart()
    second.wait_ticks()
    assert cluster.our_names(leaving) == PROVISIONED and pods_allowed(cluster, losing) == "50"
    assert not controller(first)["observe"] and doctor(first, "lease")["status"] == "ok"
    assert controller(second)["observe"] and first.url in controller(second)["other_writer"]
    assert first.url in second.sign_in().get(second.url).text and first.url in second.run("status").stdout
    assert doctor(second, "lease")["status"] == "warning" and first.url in doctor(second, "lease")["message"]

    first.stop(signal.SIGKILL)
    cluster.namespace("newcomer")
    second.wait("newcomer", timeout=90)
    second.wait_ticks()
    assert holds(second) == dict.fromkeys((leaving, losing), "DatabaseRestored")
    assert cluster.our_names(leaving) == PROVISIONED and pods_allowed(cluster, losing) == "50"
    assert controller(first.start())["observe"] and second.url in controller(first)["other_writer"]


def test_a_new_database_takes_over_at_once_from_one_that_was_stopped(cluster, first, second):
    first.start().stop()
    assert not controller(second.start())["observe"]
    cluster.namespace("tenant")
    second.wait("tenant")


@pytest.mark.parametrize("how", ["nsdash backup", "a copy of the folder"])
def test_a_restore_holds_every_pending_removal_and_revives_no_token(cluster, first, tmp_path, how):
    add(cluster, first.start(), profile("small", quota(), tier="small"))
    leaving, losing, staying = tenants(cluster, first, "small", 3)
    revoked, kept = (first.run("token", "create", name).stdout.strip() for name in ("revoked", "kept"))
    data, backup = first.settings["NSDASH_DATA_DIR"], tmp_path / "backup"
    if how == "nsdash backup":
        backup.mkdir()
        assert first.run("backup", backup / "nsdash.sqlite3").returncode == 0
    else:
        first.stop()
        shutil.copytree(data, backup)
        first.start()

    assert first.run("token", "revoke", "revoked").returncode == 0
    first.post("/pause")
    cluster.unlabel(leaving)
    cluster.label(losing, "smal", "tier")
    first.wait(leaving, "leaving")
    first.stop()
    first.start(fresh=False, NSDASH_DATA_DIR=backup)
    assert not works(first, revoked) and not works(first, kept)
    until(lambda: holds(first) == dict.fromkeys((leaving, losing), "DatabaseRestored"))
    first.wait_ticks()
    assert cluster.our_names(leaving) == PROVISIONED and pods_allowed(cluster, losing) == "50"

    assert first.run("token", "confirm", "kept").returncode == 0
    first.restart()
    assert works(first, kept) and not works(first, revoked)
    first.post("/release")
    first.wait(leaving, "removed")
    until(lambda: pods_allowed(cluster, losing) is None)
    cluster.unlabel(staying)
    first.wait(staying, "removed")


def test_without_the_right_to_the_lease_nsdash_goes_on_and_takes_it_once_it_may(cluster, first):
    rules = cluster.get("ClusterRole", "nsdash-controller")["rules"]
    cluster.patch("ClusterRole", "nsdash-controller", rules=[each for each in rules if each["resources"] != ["leases"]])
    until(lambda: doctor(first, "lease")["status"] == "warning")
    cluster.namespace("tenant")
    first.start().wait("tenant")
    assert cluster.lease() is None

    cluster.patch("ClusterRole", "nsdash-controller", rules=rules)
    until(cluster.lease)
    assert not cluster.allowed("nsdash:nsdash", "create", "leases", "kube-system", "coordination.k8s.io")
