"""Rule 19 for profiles: a typo, a missing label, a return from leaving or a deleted CRD deletes nothing unasked."""

import pytest

from tests.support.chart import install_chart_account
from tests.support.product import Nsdash
from tests.support.profile_steps import add, edit, faults, pods_allowed, said, tenants
from tests.support.profiles import binding, deny_all, limits, profile, quota, thing
from tests.support.waiting import until


@pytest.fixture(scope="module")
def app(cluster, tmp_path_factory):
    account = install_chart_account(cluster, "bindableRoles={view,edit}", "profileKinds={configmaps}")
    settings = {"NSDASH_REMOVAL_HOLD": 2, "NSDASH_RECONCILE_INTERVAL": 1, "NSDASH_REMOVAL_GRACE": "1s"}
    with Nsdash(tmp_path_factory.mktemp("nsdash"), account, **settings) as product:
        yield product.start()


def held(app, tier):
    return [row["name"] for row in app.get("/namespaces", hold="ProfileRemoval", q=f"{tier}-")["items"]]


def test_an_object_stays_while_a_typo_keeps_its_successor_from_being_made(app, cluster):
    add(
        cluster,
        app,
        profile("typo", quota(name="q-${namespace}"), deny_all(), limits(), binding(group="a"), tier="typo"),
    )
    [name] = tenants(cluster, app, "typo", 1)
    app.wait_ticks()
    typos = [
        quota(name="q-${namespce}"),
        deny_all() | {"apiVersion": "networking.k8s.io"},
        limits() | {"kind": "LimitRang"},
        binding("edit") | {"subjects": [{"kind": "group", "name": "a"}]},
    ]
    edit(cluster, profile("typo", *typos, tier="typo"))
    until(lambda: len(faults(app.wait(name, "failed"))) == 4)
    app.wait_ticks()
    assert said(app, name, "Deleted") == [] and cluster.get("ResourceQuota", f"q-{name}", name)
    assert cluster.get("RoleBinding", "developers", name)["roleRef"]["name"] == "view"

    edit(cluster, profile("typo", quota(), tier="typo"))
    app.wait(name)
    until(lambda: not cluster.get("ResourceQuota", f"q-{name}", name) and not cluster.get("LimitRange", "tenant", name))


def test_a_missing_label_hides_no_loss_from_the_hold_and_keeps_no_other_kind(app, cluster):
    add(cluster, app, profile("access", binding(group="a"), thing("ConfigMap", "old"), tier="doubt"))
    names = tenants(cluster, app, "doubt", 3)
    add(cluster, app, profile("named", thing("ConfigMap", "c-${labels.team}"), tier="doubt"))
    app.wait_count("failed", 3, q="doubt-")
    app.wait_ticks()
    cluster.delete("TenantProfile", "access")
    until(lambda: held(app, "doubt") == names)

    app.post("/release", names=names[:1])
    until(lambda: not cluster.get("RoleBinding", "developers", names[0]))
    assert cluster.get("ConfigMap", "old", names[0])
    for name in names:
        cluster.label(name, "sales", "team")
        app.wait(name)
    until(lambda: [bool(cluster.get("ConfigMap", "old", name)) for name in names] == [False, True, True])


def test_tenants_that_were_leaving_when_their_profile_went_are_held_on_their_return(app, cluster):
    app.restart(NSDASH_REMOVAL_GRACE="1h")
    add(cluster, app, profile("away", quota(), tier="away"))
    names = tenants(cluster, app, "away", 3)
    for name in names:
        cluster.unlabel(name)
        app.wait(name, "leaving")
    cluster.delete("TenantProfile", "away")
    until(lambda: "away" not in [each["name"] for each in app.get("/profiles")["items"]])
    for name in names:
        cluster.label(name)
        app.wait(name)
    assert held(app, "away") == names and [pods_allowed(cluster, name) for name in names] == ["50"] * 3


def test_without_the_right_to_read_the_crd_a_deleted_profile_waits_and_doctor_says_why(app, cluster):
    app.restart(NSDASH_REMOVAL_GRACE="1s", NSDASH_REMOVAL_HOLD=0)  # The tenants of the other tests would count.
    add(cluster, app, profile("blind", quota(), tier="blind"))
    [name] = tenants(cluster, app, "blind", 1)
    rules = cluster.get("ClusterRole", "nsdash-controller")["rules"]
    fewer = [rule for rule in rules if rule["resources"] != ["customresourcedefinitions"]]
    cluster.patch("ClusterRole", "nsdash-controller", rules=fewer)
    until(lambda: "may not read the TenantProfile CRD" in app.run("doctor").stdout)
    cluster.delete("TenantProfile", "blind")
    until(lambda: "ProfilesUnreadable" in app.get(f"/namespaces/{name}")["reasons"])
    assert pods_allowed(cluster, name) == "50"
    cluster.patch("ClusterRole", "nsdash-controller", rules=rules)
    until(lambda: pods_allowed(cluster, name) is None)


def test_deleting_the_crd_prunes_nothing_even_below_the_hold(app, cluster):
    add(cluster, app, profile("last", quota(), tier="last"))
    [name] = tenants(cluster, app, "last", 1)
    # A finalizer keeps the CRD terminating, so that nsdash surely sees the profile go first.
    cluster.create(profile("slow", quota(), tier="nobody") | {"metadata": {"name": "slow", "finalizers": ["a.io/b"]}})
    for other in ("typo", "named"):
        cluster.delete("TenantProfile", other)
    app.wait_ticks()
    cluster.kubectl("delete", "crd", "tenantprofiles.nsdash.io", "--wait=false")
    until(lambda: "ProfilesUnreadable" in app.get(f"/namespaces/{name}")["reasons"])
    cluster.patch("TenantProfile", "slow", metadata={"finalizers": None})
    cluster.kubectl("wait", "crd/tenantprofiles.nsdash.io", "--for=delete")
    app.wait_ticks()
    assert pods_allowed(cluster, name) == "50" and "ProfilesUnreadable" in app.get(f"/namespaces/{name}")["reasons"]
