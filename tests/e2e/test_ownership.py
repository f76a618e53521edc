"""Rule 12 on a real API server: no label that a tenant adds or removes changes whose an object is."""

import pytest

from controller.kube.kinds import MANAGED_BY, ON_REMOVE
from tests.support.chart import install_chart_account
from tests.support.product import Nsdash
from tests.support.profile_steps import add, edit, faults, pods_allowed, said
from tests.support.profiles import binding, deny_all, profile, quota, thing
from tests.support.waiting import until

SETTINGS = thing("ConfigMap", "settings", data={"colour": "fake-shade-of-blue"})


@pytest.fixture(scope="module")
def app(cluster, tmp_path_factory):
    account = install_chart_account(cluster, "bindableRoles={view}", "profileKinds={configmaps}")
    with Nsdash(tmp_path_factory.mktemp("nsdash"), account, NSDASH_RECONCILE_INTERVAL=1) as product:
        add(cluster, product.start(), profile("all", quota(), deny_all(), binding(group="a"), SETTINGS, tier="all"))
        yield product


def tenant(app, cluster, name):
    cluster.namespace(name, tier="all")
    app.wait(name)
    return name


def relabel(cluster, kind, name, namespace, labels, **fields):
    cluster.patch(kind, name, namespace, metadata={"labels": labels}, **fields)


def test_a_copy_with_all_of_its_labels_is_the_tenants_also_after_offboarding(app, cluster):
    name = tenant(app, cluster, "copier")
    labels = cluster.get("ConfigMap", "settings", name)["metadata"]["labels"]
    copy = cluster.make("ConfigMap", "my-settings", name, labels, data={"colour": "red"})
    app.restart().wait_ticks()
    app.wait(name)
    assert app.get("/plan")["items"] == []
    cluster.unlabel(name)
    app.wait(name, "removed")
    app.restart().wait_ticks()
    assert cluster.get("ConfigMap", "my-settings", name) == copy and not cluster.get("ConfigMap", "settings", name)
    assert app.phases(name).count("removing") == 1


def test_an_object_that_loses_our_label_is_still_repaired_and_gets_it_back(app, cluster):
    name = tenant(app, cluster, "stripper")
    relabel(cluster, "ResourceQuota", "tenant", name, {MANAGED_BY: None}, spec={"hard": {"pods": "9999"}})
    relabel(cluster, "NetworkPolicy", "deny", name, {MANAGED_BY: "me"}, spec={"ingress": [{}]})
    relabel(cluster, "RoleBinding", "developers", name, {MANAGED_BY: None})
    relabel(cluster, "RoleBinding", "nsdash-fetcher", name, {MANAGED_BY: None})
    until(lambda: str(said(app, name, "Repaired")).count(MANAGED_BY) == 4)
    assert pods_allowed(cluster, name) == "50" and "ingress" not in cluster.get("NetworkPolicy", "deny", name)["spec"]
    assert len(cluster.ours(name)) == 5 and not faults(app.wait(name))


def test_no_label_keeps_an_object_after_offboarding(app, cluster):
    name = tenant(app, cluster, "clinger")
    app.stop()
    relabel(cluster, "RoleBinding", "developers", name, {ON_REMOVE: "keep"})
    relabel(cluster, "RoleBinding", "nsdash-fetcher", name, {MANAGED_BY: None})
    relabel(cluster, "ServiceAccount", "fission-fetcher", name, {MANAGED_BY: None})
    cluster.patch("ResourceQuota", "tenant", name, metadata={"labels": None})
    cluster.unlabel(name)
    app.start().wait(name, "removed")
    assert cluster.request("GET", cluster.path("RoleBinding", "", name))["items"] == []
    assert pods_allowed(cluster, name) is None and not cluster.get("ServiceAccount", "fission-fetcher", name)


def test_someone_elses_object_fails_the_tenant_only_while_it_falls_short(app, cluster):
    cluster.namespace("squatter", labelled=False, tier="all")
    theirs = cluster.make("ResourceQuota", "tenant", "squatter", spec={"hard": {"pods": "9999"}})
    cluster.label("squatter")
    finding = faults(app.wait("squatter", "failed", health="error"))["ResourceQuota/tenant"]
    assert (finding["reason"], finding["severity"]) == ("NameTaken", "error") and "spec.hard.pods" in finding["message"]
    assert app.run("wait", "squatter", "--timeout", 1).returncode == 1

    cluster.patch("ResourceQuota", "tenant", "squatter", spec={"hard": {"pods": "50"}})
    assert not faults(app.wait("squatter"))
    cluster.unlabel("squatter")
    app.wait("squatter", "removed")
    assert cluster.get("ResourceQuota", "tenant", "squatter")["metadata"]["uid"] == theirs["metadata"]["uid"]


def test_rule_23_a_profiles_config_map_is_kept_in_order_and_its_content_is_never_stored(app, cluster):
    name = tenant(app, cluster, "private")
    cluster.delete("ConfigMap", "settings", name)
    until(lambda: (cluster.get("ConfigMap", "settings", name) or {}).get("data") == SETTINGS["data"])
    with_a_key = SETTINGS | {"data": {"key": "fake-key-of-${namespace}"}}
    edit(cluster, profile("all", quota(), deny_all(), binding(group="a"), with_a_key, tier="all"))
    until(lambda: cluster.get("ConfigMap", "settings", name)["data"] == {"key": "fake-key-of-private"})
    app.wait(name)
    stored = b"".join(path.read_bytes() for path in app.settings["NSDASH_DATA_DIR"].glob("nsdash.sqlite3*"))
    assert b"fake-key-of" not in stored and b"fake-shade" not in stored
