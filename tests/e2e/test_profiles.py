"""TenantProfiles on a real API server, with only the chart's account. Each test has a tier of its own."""

import json
import re

import pytest

from tests.support.chart import install_chart_account
from tests.support.cluster import PROVISIONED
from tests.support.product import Nsdash
from tests.support.profile_steps import add, edit, faults, pods_allowed, said, tenants, wait_status
from tests.support.profiles import binding, deny_all, limits, profile, quota, thing
from tests.support.waiting import until

VALUES = ("bindableRoles={view,edit}", "profileKinds={configmaps}")


@pytest.fixture(scope="module")
def app(cluster, tmp_path_factory):
    account = install_chart_account(cluster, *VALUES)
    settings = {"NSDASH_REMOVAL_HOLD": 2, "NSDASH_RECONCILE_INTERVAL": 2}
    with Nsdash(tmp_path_factory.mktemp("nsdash"), account, **settings) as product:
        yield product.start()


def test_a_tenant_is_active_with_its_objects_and_edits_take_effect_and_are_repaired(app, cluster):
    add(
        cluster,
        app,
        profile("basic", quota(labels={"team": "${labels.team}"}), limits(), deny_all(), binding(), tier="basic"),
    )
    cluster.namespace("shop", tier="basic", team="sales")
    record = app.wait("shop")
    assert [(each["name"], each["state"], len(each["objects"])) for each in record["profiles"]] == [
        ("basic", "in order", 4)
    ]
    assert cluster.get("ResourceQuota", "tenant", "shop")["metadata"]["labels"]["team"] == "sales"
    assert cluster.get("RoleBinding", "developers", "shop")["subjects"][0]["name"] == "sales"
    wait_status(cluster, "basic", matched=1, inOrder=1, failed=0)
    cluster.kubectl("wait", "tenantprofile/basic", "--for=condition=Ready")
    until(lambda: app.get("/namespaces/shop")["quotas"])
    assert app.get("/namespaces/shop")["quotas"] == [
        {"quota": "tenant", "resource": "pods", "used": "0", "hard": "50", "share": 0}
    ]

    cluster.patch("NetworkPolicy", "deny", "shop", spec={"ingress": [{}]})
    cluster.delete("LimitRange", "tenant", "shop")
    theirs = {"kind": "User", "name": "mallory"}
    cluster.patch("RoleBinding", "developers", "shop", subjects=[theirs], metadata={"labels": {"mine": "yes"}})
    until(
        lambda: all(
            word in str(said(app, "shop", "Repaired")) for word in ("spec.ingress was [{}]", "missing", "mallory")
        )
    )
    assert "ingress" not in cluster.get("NetworkPolicy", "deny", "shop")["spec"]
    assert cluster.get("RoleBinding", "developers", "shop")["metadata"]["labels"]["mine"] == "yes"

    cluster.label("shop", "support", "team")
    until(lambda: cluster.get("RoleBinding", "developers", "shop")["subjects"][0]["name"] == "support")
    edit(cluster, profile("basic", quota("60"), limits(), binding("edit"), tier="basic"))
    until(lambda: not cluster.get("NetworkPolicy", "deny", "shop"))
    assert pods_allowed(cluster, "shop") == "60"
    assert "team" not in cluster.get("ResourceQuota", "tenant", "shop")["metadata"]["labels"]
    assert cluster.get("RoleBinding", "developers", "shop")["roleRef"]["name"] == "edit"
    app.wait("shop")
    assert app.phases("shop") == ["pending", "active"] and "basic" in app.run("profiles").stdout


def test_moving_between_tiers_updates_in_place_and_leaves_nothing_of_the_old_one(app, cluster):
    old = thing("ConfigMap", "settings", labels={"old": "yes"}, data={"a": "1"}, binaryData={"b": "AA=="})
    new = thing("ConfigMap", "settings", data={"c": "3"})
    add(
        cluster,
        app,
        profile("low", quota("5", secrets="3"), old, tier="low"),
        profile("high", quota("500"), new, tier="high"),
    )
    [name] = tenants(cluster, app, "low", 1)
    uid = cluster.get("ResourceQuota", "tenant", name)["metadata"]["uid"]
    for tier, pods in [("high", "500"), ("low", "5")] * 10 + [("high", "500")]:
        cluster.label(name, tier, "tier")
        until(lambda pods=pods: pods_allowed(cluster, name) == pods)
    assert not faults(app.wait(name))
    now, settings = cluster.get("ResourceQuota", "tenant", name), cluster.get("ConfigMap", "settings", name)
    assert (now["metadata"]["uid"], now["spec"]) == (uid, {"hard": {"pods": "500"}})
    assert (settings["data"], "binaryData" in settings, "old" in settings["metadata"]["labels"]) == (
        {"c": "3"},
        False,
        False,
    )
    assert said(app, name, "Deleted") == []


def test_each_cause_fails_only_its_own_object_and_tenant_and_has_a_fix(app, cluster):
    objects = [
        quota(),
        binding(),
        thing("ConfigMap", "${annotations.example.com/name}"),
        thing("LimitRange", "misspelt", spec={"limit": []}),
        thing("Secret", "key", stringData={"password": "hunter2"}),
        thing("PriorityClass", "top", "scheduling.k8s.io/v1", value=1),
        thing("Gadget", "odd", "example.com/v1"),
        thing("PodDisruptionBudget", "budget", "policy/v1", spec={"maxUnavailable": 1}),
    ]
    add(cluster, app, profile("faulty", *objects, tier="faulty"))
    cluster.namespace("unlucky", tier="faulty")
    cluster.namespace("bystander")
    found = faults(app.wait("unlucky", "failed"))
    assert {title: each["reason"] for title, each in found.items()} == {
        "RoleBinding/developers": "LabelMissing",
        "ConfigMap/${annotations.example.com/name}": "LabelMissing",
        "LimitRange/misspelt": "ObjectRefused",
        "Secret/key": "InvalidProfile",
        "PriorityClass/top": "InvalidProfile",
        "Gadget/odd": "KindNotFound",
        "PodDisruptionBudget/budget": "RightMissing",
    }
    assert 'unknown field "spec.limit"' in found["LimitRange/misspelt"]["message"]
    assert "cluster-scoped" in found["PriorityClass/top"]["message"]
    assert pods_allowed(cluster, "unlucky") == "50" and cluster.our_names("unlucky") == PROVISIONED
    assert app.wait("bystander")["unchecked"] == []
    assert wait_status(cluster, "faulty", matched=1, failed=1)["conditions"][0]["reason"] == "Invalid"
    data = app.settings["NSDASH_DATA_DIR"]
    assert not any(b"hunter2" in path.read_bytes() for path in data.glob("nsdash.sqlite3*"))

    edit(cluster, profile("faulty", *objects[:3], objects[-1], tier="faulty"))
    [check] = [e for e in json.loads(app.run("doctor", "-o", "json").stdout)["items"] if e["name"] == "profile faulty"]
    assert check["status"] == "error" and check["fix"] == found["PodDisruptionBudget/budget"]["fix"]
    cluster.make("ClusterRole", "more", rules=json.loads(re.search(r"`(\[.*\])`", check["fix"])[1]))
    cluster.bind("more", "", "more", "nsdash", "nsdash")
    for title in ("RoleBinding/developers", "ConfigMap/${annotations.example.com/name}"):
        cluster.kubectl(*found[title]["command"].replace("VALUE", "mine").split()[1:])
    app.wait("unlucky")
    assert cluster.get("ConfigMap", "mine", "unlucky") and cluster.get("PodDisruptionBudget", "budget", "unlucky")


def test_a_profile_grants_nothing_that_the_installer_did_not_allow(app, cluster):
    # The API server alone would let nsdash bind nsdash-controller, whose rights it holds, and create an account.
    objects = [binding(role, "someone", role) for role in ("nsdash-controller", "cluster-admin")]
    objects += [binding("nsdash-fetcher", "someone", "borrowed"), binding("view", "someone", "nsdash-builder")]
    objects += [
        thing("ServiceAccount", "fission-fetcher"),
        thing("ServiceAccount", "extra"),
        binding("${labels.role}", "someone"),
    ]
    add(cluster, app, profile("greedy", *objects, tier="greedy"))
    cluster.namespace("greedy", tier="greedy", role="admin")
    reasons = [each["reason"] for each in faults(app.wait("greedy", "failed")).values()]
    assert sorted(reasons) == ["InvalidProfile"] * 3 + ["RightMissing"] * 4
    assert cluster.our_names("greedy") == PROVISIONED
    cluster.unlabel("greedy")
    app.wait("greedy", "removed")


def test_a_tenants_text_stays_text(app, cluster):
    hostile = '"}, "kind": "Secret", "x": {"${namespace}\n- $$ {{ 1 }}'
    add(
        cluster,
        app,
        profile(
            "notes", thing("ConfigMap", "note", data={"n": "$${a} $5 ${annotations.note}@${namespace}"}), tier="notes"
        ),
    )
    cluster.namespace("writer", labelled=False, tier="notes")
    cluster.patch("Namespace", "writer", metadata={"annotations": {"note": hostile}})
    cluster.label("writer")
    app.wait("writer")
    assert cluster.get("ConfigMap", "note", "writer")["data"] == {"n": f"${{a}} $5 {hostile}@writer"}


def test_a_conflict_keeps_the_last_state_and_someone_elses_object_is_never_taken(app, cluster):
    add(cluster, app, profile("first", quota("1"), tier="both"))
    [name] = tenants(cluster, app, "both", 1)
    cluster.namespace("theirs", labelled=False, tier="both")
    theirs = cluster.make("ResourceQuota", "tenant", "theirs", spec={"hard": {"pods": "9"}})
    cluster.label("theirs")
    assert faults(app.wait("theirs", "failed"))["ResourceQuota/tenant"]["reason"] == "NameTaken"

    add(cluster, app, profile("second", quota("2"), limits(), tier="both"))
    until(lambda: cluster.get("LimitRange", "tenant", name))
    assert "the profiles first and second" in faults(app.wait(name, health="error"))["ResourceQuota/tenant"]["message"]
    assert pods_allowed(cluster, name) == "1"
    cluster.namespace("newcomer", tier="both")
    assert "ProfileConflict" in app.wait("newcomer", "failed")["reasons"]

    cluster.delete("TenantProfile", "first")
    until(lambda: [pods_allowed(cluster, each) for each in (name, "newcomer")] == ["2", "2"])
    cluster.unlabel("theirs")
    app.wait("theirs", "removed")
    left = cluster.get("ResourceQuota", "tenant", "theirs")
    assert (left["metadata"]["uid"], left["spec"], "labels" in left["metadata"]) == (
        theirs["metadata"]["uid"],
        theirs["spec"],
        False,
    )


def test_rule_19_a_mass_loss_is_held_across_restarts_until_it_is_undone_or_released(app, cluster):
    wide = profile("wide", quota(), limits(), tier="wide")
    add(cluster, app, wide)
    names = tenants(cluster, app, "wide", 4)

    def held():
        return [row["name"] for row in app.get("/namespaces", hold="ProfileRemoval")["items"]]

    def with_limits():
        app.wait_ticks()
        for name in names:
            app.wait(name)
        return [name for name in names if cluster.get("LimitRange", "tenant", name)]

    edit(cluster, profile("wide", quota("7"), tier="wide"))
    until(lambda: held() == names and pods_allowed(cluster, names[0]) == "7")
    assert with_limits() == names and app.get("/summary")["held"] == 4
    plan = [each for each in app.get("/plan")["items"] if each["namespace"] in names]
    assert {(each["action"], each["object"], each["blocked_by"]) for each in plan} == {
        ("delete", "LimitRange/tenant", "ProfileRemoval")
    }
    wait_status(cluster, "wide", held=4)
    edit(cluster, wide)
    until(lambda: held() == [])
    assert with_limits() == names

    app.stop()
    cluster.delete("TenantProfile", "wide")
    app.start()
    assert held() == names and with_limits() == names
    done = app.run("release", names[0], "--wait")
    assert done.returncode == 0 and "Finished the release of wide-0" in done.stdout, done
    assert with_limits() == names[1:]
    app.post("/pause")
    receipt = app.post("/release")["receipt"]
    app.restart()
    assert held() == [] and with_limits() == names[1:] and app.get(f"/receipts/{receipt}")["blocked"] == 3
    app.post("/resume")
    until(lambda: app.get(f"/receipts/{receipt}")["succeeded"] == 3)
    assert with_limits() == [] and pods_allowed(cluster, names[1]) is None


def test_rule_19_profiles_that_cannot_be_read_prune_nothing_and_hold_a_new_tenant_back(app, cluster):
    add(cluster, app, profile("unseen", quota(), tier="unseen"))
    names = tenants(cluster, app, "unseen", 3)
    rules = cluster.get("ClusterRole", "nsdash-controller")["rules"]
    cluster.patch("ClusterRole", "nsdash-controller", rules=[r for r in rules if r["apiGroups"] != ["nsdash.io"]])
    until(lambda: not cluster.allowed("nsdash:nsdash", "list", "tenantprofiles", "", "nsdash.io"))
    app.restart()
    cluster.namespace("too-early")
    until(lambda: "ProfilesUnreadable" in app.get("/namespaces/too-early")["reasons"])
    assert app.get("/namespaces/too-early")["phase"] == "pending" and app.run("doctor").returncode == 1
    assert [pods_allowed(cluster, name) for name in names] == ["50"] * 3

    cluster.delete("TenantProfile", "unseen")
    cluster.patch("ClusterRole", "nsdash-controller", rules=rules)
    app.wait("too-early")
    assert [app.wait(name)["hold"]["reason"] for name in names] == ["ProfileRemoval"] * 3
    assert [pods_allowed(cluster, name) for name in names] == ["50"] * 3
    app.post("/release")


def test_keep_outlives_offboarding_and_is_no_stray_even_to_a_new_database(app, cluster, tmp_path):
    add(
        cluster,
        app,
        profile("rails", deny_all(), binding(group="audit"), on_remove="keep", tier="kept"),
        profile("perks", quota(), tier="kept"),
    )
    [name] = tenants(cluster, app, "kept", 1)
    app.post(f"/namespaces/{name}/pause")
    cluster.patch("Namespace", name, metadata={"labels": {"fission.io/managed": None, "tier": None}})
    app.wait(name, "leaving")
    expected = {("NetworkPolicy/deny", "keep"), ("RoleBinding/developers", "keep"), ("ResourceQuota/tenant", "delete")}
    until(lambda: expected <= {(e["object"], e["action"]) for e in app.get("/plan")["items"] if e["namespace"] == name})
    app.post(f"/namespaces/{name}/resume")
    app.wait(name, "removed")
    assert cluster.get("NetworkPolicy", "deny", name) and cluster.our_names(name) == {"RoleBinding/developers"}
    assert pods_allowed(cluster, name) is None

    # As a worker that was frozen would, long after.
    marks = {"app.kubernetes.io/managed-by": "nsdash", "nsdash.io/profile": "perks", "nsdash.io/on-remove": "delete"}
    app.stop()
    cluster.label(name, "kept", "tier")
    cluster.make("ResourceQuota", "tenant", name, marks, spec={"hard": {"pods": "1"}})
    app.start()
    until(lambda: pods_allowed(cluster, name) is None)
    app.wait(name, "removed")
    history = app.history(name)
    app.restart().wait_ticks()
    assert app.history(name) == history
    with Nsdash(tmp_path, app.settings["KUBECONFIG"], NSDASH_OBSERVE="true") as stranger:
        assert [each for each in stranger.start().get("/notices")["items"] if each["namespace"] == name] == []


def test_a_pause_and_observe_write_nothing_and_plan_says_what_they_would(app, cluster):
    add(cluster, app, profile("still", quota(), limits(), tier="still"))
    [name] = tenants(cluster, app, "still", 1)
    wait_status(cluster, "still", inOrder=1)
    app.post(f"/namespaces/{name}/pause")
    edit(cluster, profile("still", quota("3"), deny_all(), tier="still"))
    wait_status(cluster, "still", inOrder=0, waiting=1)

    def planned():
        return {
            (e["action"], e["object"], e["blocked_by"]) for e in app.get("/plan")["items"] if e["namespace"] == name
        }

    changes = [("update", "ResourceQuota/tenant"), ("create", "NetworkPolicy/deny"), ("delete", "LimitRange/tenant")]
    until(lambda: planned() == {(*change, "pause") for change in changes})
    app.stop()
    before = len(cluster.nsdash_writes())
    app.start(NSDASH_OBSERVE="true").post(f"/namespaces/{name}/resume")
    cluster.create(profile("unapplied", quota(), tier="nobody"))
    app.wait(name)
    app.wait_ticks()
    assert planned() == {(*change, "observe") for change in changes} and pods_allowed(cluster, name) == "50"
    assert [each for each in cluster.nsdash_writes()[before:] if "accessreviews" not in each[1]] == []
    app.restart(NSDASH_OBSERVE="")
    wait_status(cluster, "still", inOrder=1)
    assert planned() == set() and pods_allowed(cluster, name) == "3"
