"""Rule 13 for any kind that a user's own component writes, on a real API server."""

import base64
import json
import threading
from contextlib import contextmanager

import pytest

from tests.support.product import Nsdash
from tests.support.waiting import until

OWN = "tests.support.own_components"
RAILS = {
    "NetworkPolicy": "deny",
    "ResourceQuota": "quota",
    "LimitRange": "limits",
    "RoleBinding": "devs",
    "ServiceAccount": "puller",
    "ConfigMap": "settings",
}
GEESE = "/apis/example.com/v1/namespaces/{}/geese"


@pytest.fixture(scope="module")
def app(cluster, tmp_path_factory):
    components = ", ".join(f"{OWN}.{name}" for name in ("GuardRails", "Pruning", "Hoarding", "Odd", "Listener"))
    with Nsdash(tmp_path_factory.mktemp("nsdash"), cluster.kubeconfig, NSDASH_COMPONENTS=components) as product:
        product.start()
        cluster.namespace("first", rails="on")
        product.wait("first")
        product.wait_ticks()  # The leader hears of new kinds with its heartbeat.
        yield product


def tenant(app, cluster, name, **labels):
    cluster.namespace(name, **labels)
    return app.wait(name)


def said(app, name, reason):
    return [event["message"] for event in app.history(name) if event["reason"] == reason]


def resync(app, name):
    app.post(f"/namespaces/{name}/resync")
    return app.wait(name)


def writes_in(cluster, name):
    return [each for each in cluster.nsdash_writes() if f"/namespaces/{name}/" in each[1] and "reviews" not in each[1]]


@pytest.mark.parametrize("kind", RAILS)
def test_rule_13_a_deleted_object_of_any_kind_comes_back(app, cluster, kind):
    name = f"lost-{kind.lower()}"
    tenant(app, cluster, name, rails="on")
    cluster.delete(kind, RAILS[kind], name)
    until(lambda: said(app, name, "Repaired") == [f"{kind}/{RAILS[kind]} (it was missing)."])
    assert cluster.get(kind, RAILS[kind], name)


def test_an_opened_guard_rail_is_closed_and_other_additions_are_left(app, cluster):
    tenant(app, cluster, "opened", rails="on")
    cluster.patch("ConfigMap", "settings", "opened", data={"theirs": "yes"})
    cluster.patch("NetworkPolicy", "deny", "opened", spec={"ingress": [{}]}, metadata={"labels": {"team": "blue"}})
    until(lambda: said(app, "opened", "Repaired") == ["NetworkPolicy/deny (spec.ingress was [{}])."])
    policy = cluster.get("NetworkPolicy", "deny", "opened")
    assert (policy["spec"], policy["metadata"]["labels"]["team"]) == (
        {"podSelector": {}, "policyTypes": ["Ingress"]},
        "blue",
    )

    cluster.patch("ResourceQuota", "quota", "opened", spec={"hard": {"memory": "9Gi", "pods": "1"}})
    until(lambda: cluster.get("ResourceQuota", "quota", "opened")["spec"]["hard"] == {"cpu": "500m", "memory": "2Gi"})
    [event] = until(lambda: [each for each in app.history("opened") if "ResourceQuota/quota (" in each["message"]])
    assert event["data"]["objects"][0]["detail"] == 'spec.hard.memory was "9Gi"; spec.hard.pods was "1"'
    assert cluster.get("ConfigMap", "settings", "opened")["data"] == {"colour": "blue", "theirs": "yes"}


def test_what_the_server_respells_is_no_drift_even_after_a_restart(app, cluster):
    tenant(app, cluster, "steady", rails="on")
    app.wait_ticks()
    before = writes_in(cluster, "steady")
    resync(app, "steady")
    app.restart()
    resync(app, "steady")
    assert (writes_in(cluster, "steady"), said(app, "steady", "Repaired")) == (before, [])

    cluster.label("steady", "4096Mi", "memory")
    until(lambda: said(app, "steady", "Updated"))
    assert cluster.get("ResourceQuota", "quota", "steady")["spec"]["hard"]["memory"] == "4Gi"
    assert said(app, "steady", "Repaired") == []


@contextmanager
def another_nsdash(app, cluster, folder, **settings):
    """With a new database. Only one may write, so the file's own is stopped meanwhile."""
    app.stop()
    with Nsdash(folder, cluster.kubeconfig, **settings) as second:
        yield second
    app.start()


@pytest.mark.parametrize("observe", [False, True])
def test_objects_from_before_there_was_an_inventory_are_adopted_with_no_repair(app, cluster, tmp_path, observe):
    name = f"adopted-{observe}".lower()
    tenant(app, cluster, name, rails="on", **{name: "yes"})
    settings = {"NSDASH_COMPONENTS": f"{OWN}.GuardRails", "NSDASH_SELECTOR": name, "NSDASH_OBSERVE": observe}
    with another_nsdash(app, cluster, tmp_path, **settings) as second:
        second.start().wait(name)
        reasons = [event["reason"] for event in second.history(name)]
        assert sorted(reasons) == ["Active", "FindingOpened", "Pending"]  # The finding is that Fission is missing.
        assert second.get("/plan")["items"] == []


def test_only_a_component_that_asks_for_it_prunes_and_it_takes_nothing_that_is_wanted(app, cluster):
    def maps():
        listed = cluster.request("GET", cluster.path("ConfigMap", "", "pruned"))["items"]
        return {each["metadata"]["name"] for each in listed}

    tenant(app, cluster, "pruned", maps="one.two.shared.theirs", hoard="old.shared")
    app.stop()
    cluster.delete("ConfigMap", "theirs", "pruned")
    cluster.make("ConfigMap", "theirs", "pruned")
    cluster.patch("Namespace", "pruned", metadata={"labels": {"maps": "two", "hoard": "shared"}})
    app.start()
    until(lambda: said(app, "pruned", "Deleted") == ["ConfigMap/one (it is no longer wanted)."])
    assert maps() == {"two", "shared", "theirs", "old"}

    # What it stops listing just as the label goes is not left behind either.
    cluster.patch("Namespace", "pruned", metadata={"labels": {"maps": None, "fission.io/managed": None}})
    app.wait("pruned", "removed")
    assert maps() == {"theirs", "old"}


def test_a_pause_holds_back_pruning_and_repairs_and_the_plan_shows_them(app, cluster):
    tenant(app, cluster, "paused", rails="on", maps="one")
    app.post("/namespaces/paused/pause")
    cluster.label("paused", "two", "maps")
    cluster.patch("NetworkPolicy", "deny", "paused", spec={"ingress": [{}]})

    def planned():
        rows = [row for row in app.get("/plan", limit=1000)["items"] if row["namespace"] == "paused"]
        return {(row["action"], row["object"], row["detail"]) for row in rows}

    wanted = {
        ("create", "ConfigMap/two", ""),
        ("delete", "ConfigMap/one", "it is no longer wanted"),
        ("update", "NetworkPolicy/deny", "spec.ingress is [{}], and should be []"),
    }
    until(lambda: planned() == wanted)
    assert "Drift" in app.wait("paused")["reasons"] and cluster.get("ConfigMap", "one", "paused")
    app.post("/namespaces/paused/resume")
    until(lambda: not cluster.get("ConfigMap", "one", "paused") and not planned())


def test_the_plan_has_a_late_components_writes_and_outlives_one_that_raises(cluster, app, tmp_path):
    for name, rails in (("late-fine", "on"), ("late-crash", "crash")):
        cluster.namespace(name, labelled=False, late="yes", rails=rails)
    with another_nsdash(app, cluster, tmp_path, NSDASH_SELECTOR="late") as second:
        second.start().wait_count("active", 2)
        second.post("/pause")
        second.restart(NSDASH_COMPONENTS=f"{OWN}.GuardRails")
        until(lambda: second.component("late-fine", "rails").get("reason") == "WritesBlocked")
        rows = {(row["namespace"], row["action"], row["object"]): row for row in second.get("/plan")["items"]}
    assert "KeyError" in rows.pop(("late-crash", "unknown", "Component/rails"))["detail"]
    assert rows.keys() == {("late-fine", "create", f"{kind}/{name}") for kind, name in RAILS.items()}


def test_a_fight_is_reported_and_nsdash_backs_off_until_a_resync(app, cluster):
    tenant(app, cluster, "fought", rails="on")
    stop = threading.Event()

    def rival():
        while not stop.wait(0.02):
            path = f"{cluster.path('ConfigMap', 'settings', 'fought')}?fieldManager=rival"
            cluster.request("PATCH", path, {"data": {"colour": "red"}})

    def fight():
        return [each for each in app.get("/namespaces/fought")["findings"] if each["reason"] == "RepairContested"]

    thread = threading.Thread(target=rival)
    thread.start()
    try:
        [finding] = until(lambda: [each for each in fight() if "waits 4 s" in each["message"]])
    finally:
        stop.set()
        thread.join()
    assert finding["object"] == "ConfigMap/settings" and "rival" in finding["message"]
    assert "manager: " in cluster.kubectl(*finding["command"].split()[1:])
    assert len([each for each in writes_in(cluster, "fought") if each[0] == "patch"]) <= 8
    assert "RepairContested" not in resync(app, "fought")["reasons"]
    assert cluster.get("ConfigMap", "settings", "fought")["data"] == {"colour": "blue"}


def test_someone_elses_object_is_left_and_reported_only_if_it_falls_short(app, cluster):
    cluster.namespace("theirs", labelled=False, rails="on")
    policy = cluster.make("NetworkPolicy", "deny", "theirs", spec={"podSelector": {}, "ingress": [{}]})
    cluster.make("ResourceQuota", "quota", "theirs", spec={"hard": {"memory": "2Gi", "cpu": "500m"}})
    cluster.label("theirs")
    taken = [each["object"] for each in app.wait("theirs")["findings"] if each["reason"] == "NameTaken"]
    assert taken == ["NetworkPolicy/deny"]
    app.wait_ticks()
    before = writes_in(cluster, "theirs")
    resync(app, "theirs")
    assert (writes_in(cluster, "theirs"), cluster.get("NetworkPolicy", "deny", "theirs")) == (before, policy)


def test_a_plural_comes_from_discovery_a_declared_kind_is_watched_and_a_secret_is_never_kept(app, cluster):
    cluster.namespace("farm", odd="yes")
    until(lambda: app.component("farm", "odd").get("reason") == "KindNotFound")
    assert "Goose" in [each["what"] for each in app.get("/namespaces/farm")["unchecked"]]
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": "example.com",
        "scope": "Namespaced",
        "names": {"kind": "Goose", "plural": "geese"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    cluster.make("CustomResourceDefinition", "geese.example.com", spec=spec)
    until(lambda: "Noise" in app.wait("farm")["reasons"])
    until(lambda: not app.get("/summary")["unchecked"])

    cluster.request("DELETE", f"{GEESE.format('farm')}/gander")
    cluster.patch("Secret", "password", "farm", stringData={"password": "letmein"})
    until(lambda: cluster.request("GET", GEESE.format("farm"))["items"])
    until(lambda: "Secret/password (data.password differed)" in str(said(app, "farm", "Repaired")))
    stored = b"".join(path.read_bytes() for path in app.settings["NSDASH_DATA_DIR"].glob("nsdash.sqlite3*"))
    everything = stored + json.dumps(app.history("farm")).encode() + app.log().encode()
    for secret in (b"hunter2", b"letmein"):
        assert secret not in everything and base64.b64encode(secret) not in everything
