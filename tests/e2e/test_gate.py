"""Rule 14 on a real API server: each cause of a removal meets the same grace period and the same hold.

Each test has a new database, since the gate counts across all tenants.
"""

from itertools import count

import pytest
import yaml

from tests.support.chart import install_chart_account
from tests.support.cluster import LABEL, in_parallel
from tests.support.product import Nsdash
from tests.support.profile_steps import add, edit, pods_allowed, said
from tests.support.profiles import binding, deny_all, limits, profile, quota
from tests.support.waiting import until

LIMIT = 3
_runs = count()


class Scene:
    """One nsdash, and tenants and profiles that no other test's nsdash selects."""

    def __init__(self, cluster, app, run):
        self.cluster, self.app, self.run = cluster, app, run

    def profile(self, name, *objects, **options):
        return profile(f"{self.run}-{name}", *objects, run=self.run, **options)

    def add(self, name, *objects, **options):
        add(self.cluster, self.app, made := self.profile(name, *objects, **options))
        return made

    def tenants(self, group, number, **labels):
        names = [f"{self.run}-{group}-{each}" for each in range(number)]
        in_parallel(lambda name: self.cluster.namespace(name, run=self.run, **labels), names)
        self.settle(names)
        return names

    def relabel(self, names, **labels):
        for name in names:
            self.cluster.patch("Namespace", name, metadata={"labels": labels})

    def settle(self, names, phase="active"):
        self.app.wait_ticks()
        return [self.app.wait(name, phase) for name in names]

    def held(self, reason="any"):
        return sorted(row["name"] for row in self.app.get("/namespaces", hold=reason)["items"])

    def uids(self, names, kind="ResourceQuota", name="tenant"):
        return [(self.cluster.get(kind, name, each) or {"metadata": {}})["metadata"].get("uid") for each in names]

    def bound(self, names):
        return [name for name in names if self.cluster.get("RoleBinding", "developers", name)]


@pytest.fixture(scope="module")
def account(cluster):
    return install_chart_account(cluster, "bindableRoles={view,edit}")


@pytest.fixture
def start(cluster, account, tmp_path):
    run = f"run{next(_runs)}"
    with Nsdash(tmp_path, account, NSDASH_SELECTOR=f"{LABEL}=true,run={run}", NSDASH_REMOVAL_HOLD=LIMIT) as app:
        yield lambda grace: Scene(cluster, app.start(NSDASH_REMOVAL_GRACE=grace), run)


def test_a_mistyped_tier_is_held_and_held_objects_are_repaired_and_follow_the_team(start, cluster):
    scene = start("1s")
    scene.add("small", quota(), deny_all(), binding(), tier="small")
    names = scene.tenants("a", LIMIT + 1, tier="small", team="sales")
    before = scene.uids(names)
    scene.relabel(names, tier="smal")
    until(lambda: scene.held("ProfileRemoval") == names)
    [record, *_] = scene.settle(names)
    assert scene.uids(names) == before and "RoleBinding/developers still grants access" in record["hold"]["message"]

    name = names[0]
    cluster.patch("ResourceQuota", "tenant", name, spec={"hard": {"pods": "9999"}})
    cluster.delete("NetworkPolicy", "deny", name)
    scene.relabel([name], team="support")
    until(lambda: pods_allowed(cluster, name) == "50" and cluster.get("NetworkPolicy", "deny", name))
    until(lambda: cluster.get("RoleBinding", "developers", name)["subjects"][0]["name"] == "support")

    # Access that no profile wants can be ended by hand at once.
    cluster.delete("RoleBinding", "developers", name)
    until(lambda: "RoleBinding" not in scene.app.get(f"/namespaces/{name}")["hold"]["message"])
    assert scene.bound(names) == names[1:]

    scene.relabel(names[1:], tier="small")
    until(lambda: scene.held() == [name])
    scene.app.post("/release")
    until(lambda: scene.uids(names) == [None, *before[1:]])


def test_tenants_that_lost_every_label_are_repaired_and_stay_held_when_only_one_label_returns(start, cluster):
    scene = start("2s")
    scene.add("small", quota(), binding(), tier="small")
    names = scene.tenants("a", LIMIT + 1, tier="small", team="sales")
    before = scene.uids(names)
    scene.relabel(names, tier=None, **{LABEL: None})
    until(lambda: scene.held("MassRemoval") == names)
    assert "still grants access" in scene.app.get(f"/namespaces/{names[0]}")["hold"]["message"]

    cluster.patch("ResourceQuota", "tenant", names[0], spec={"hard": {"pods": "9999"}})
    cluster.delete("RoleBinding", "nsdash-fetcher", names[0])
    scene.relabel(names[:1], team="support")
    until(lambda: pods_allowed(cluster, names[0]) == "50" and cluster.get("RoleBinding", "nsdash-fetcher", names[0]))
    until(lambda: cluster.get("RoleBinding", "developers", names[0])["subjects"][0]["name"] == "support")

    for name in names:
        cluster.label(name)
        scene.app.wait(name)
    scene.settle(names)
    assert scene.held("ProfileRemoval") == names and scene.uids(names) == before


def test_replacing_or_renaming_a_profile_below_the_hold_deletes_nothing(start, cluster):
    scene = start("1h")
    small = scene.add("small", quota(), binding(group="sales"))
    names = scene.tenants("a", LIMIT)
    before = scene.uids(names), scene.uids(names, "RoleBinding", "developers")
    cluster.kubectl("replace", "--force", "-f", "-", stdin=yaml.safe_dump(small))
    scene.settle(names)

    cluster.delete("TenantProfile", small["metadata"]["name"])
    until(lambda: {step["blocked_by"] for step in scene.app.get("/plan")["items"]} == {"grace period"})
    until(lambda: "Removal starts in 1 h" in str(said(scene.app, names[0], "NoLongerWanted")))
    scene.app.restart()
    scene.add("renamed", quota(), binding(group="sales"))
    scene.settle(names)
    assert (scene.uids(names), scene.uids(names, "RoleBinding", "developers")) == before
    assert scene.app.get("/plan")["items"] == [] and scene.held() == []


def test_losses_add_up_across_profiles_and_causes_and_a_second_typo_joins_the_hold(start, cluster):
    scene = start("1s")
    groups = {}
    for tier in ("a", "b", "c", "d"):
        scene.add(tier, quota(), tier=tier)
    for tier, number in (("a", 2), ("b", 1), ("c", 1), ("d", 1)):
        groups[tier] = scene.tenants(tier, number, tier=tier)

    cluster.delete("TenantProfile", f"{scene.run}-a")
    until(lambda: scene.uids(groups["a"]) == [None, None])
    cluster.unlabel(groups["b"][0])
    scene.app.wait(groups["b"][0], "removed")

    scene.app.restart()
    cluster.delete("TenantProfile", f"{scene.run}-c")
    until(lambda: scene.held() == groups["c"])
    edit(cluster, scene.profile("d", quota(), tier="dd"))
    until(lambda: scene.held() == groups["c"] + groups["d"])
    scene.settle(groups["c"] + groups["d"])
    assert all(scene.uids(groups["c"] + groups["d"]))


def test_narrowing_a_profile_while_its_tenants_leave_or_are_paused_starts_a_whole_grace_period(start, cluster):
    scene = start("1h")
    scene.add("small", quota(), tier="small")
    leaving, paused = names = scene.tenants("a", 2, tier="small")
    cluster.unlabel(leaving)
    scene.app.wait(leaving, "leaving")
    scene.app.post(f"/namespaces/{paused}/pause")
    edit(cluster, scene.profile("small", quota(), tier="smal"))
    scene.settle([paused])
    assert not any(said(scene.app, name, "NoLongerWanted") for name in names)

    cluster.label(leaving)
    scene.app.post(f"/namespaces/{paused}/resume")
    scene.settle(names)
    assert all(scene.uids(names)) and all(said(scene.app, name, "NoLongerWanted") for name in names)


def test_taking_the_tier_off_first_keeps_what_offboarding_keeps(start, cluster):
    scene = start("1h")
    scene.add("rails", deny_all(), on_remove="keep", tier="small")
    scene.add("small", quota(), tier="small")
    [name] = scene.tenants("a", 1, tier="small")
    scene.relabel([name], tier=None)
    scene.settle([name])
    cluster.unlabel(name)
    scene.app.wait(name, "leaving")
    scene.app.post(f"/namespaces/{name}/release")
    scene.app.wait(name, "removed")
    assert cluster.get("NetworkPolicy", "deny", name) and pods_allowed(cluster, name) is None


def test_guard_rails_outlast_offboarding_for_as_long_as_any_pod_runs(start, cluster):
    scene = start(0)
    scene.add("small", quota(), limits(), deny_all(), binding(group="sales"))
    [name] = scene.tenants("a", 1)
    until(lambda: cluster.get("ServiceAccount", "default", name) or cluster.make("ServiceAccount", "default", name))
    until(lambda: cluster.get("ResourceQuota", "tenant", name).get("status", {}).get("used"))
    cluster.make("Pod", "not-fissions", name, spec={"containers": [{"name": "app", "image": "example.com/app"}]})
    until(lambda: "Pod/not-fissions" in scene.app.run("plan", "--offboard", name).stdout)
    rails = ["LimitRange/tenant", "NetworkPolicy/deny", "ResourceQuota/tenant"]
    changes = scene.app.get(f"/namespaces/{name}/offboarding")["changes"]
    assert sorted(each["object"] for each in changes if each["detail"] == "until no pod runs here") == rails

    cluster.unlabel(name)
    assert scene.app.wait(name, "removed")["left_for_pods"] == rails
    assert "ResourceQuota/tenant" in said(scene.app, name, "Removed")[0]
    assert "ResourceQuota/tenant" in scene.app.run("status", name).stdout
    scene.app.restart().wait_ticks()
    assert all(cluster.get(*title.split("/"), name) for title in rails) and cluster.our_names(name) == set()
    assert scene.app.phases(name).count("removing") == 1

    cluster.set_status("Pod", "not-fissions", name, phase="Succeeded")
    until(lambda: not any(cluster.get(*title.split("/"), name) for title in rails))
    assert scene.app.wait(name, "removed")["left_for_pods"] == []


def test_an_empty_selector_grants_nothing_until_it_is_released_and_its_undo_needs_no_release(start, cluster):
    scene = start("1h")
    payments = scene.add("payments", binding(group="payers"), team="payments")
    own, others = scene.tenants("own", 1, team="payments"), scene.tenants("other", LIMIT + 1, team="sales")
    names = sorted(own + others)

    cluster.kubectl(
        "replace",
        "--force",
        "-f",
        "-",
        stdin=yaml.safe_dump(scene.profile("payments", binding(group="payers"), team=None)),
    )
    until(lambda: scene.held("ProfileAccess") == others)
    scene.app.restart()
    [record, *_] = scene.settle(others)
    assert scene.bound(names) == own and "the role view to Group payers" in record["hold"]["message"]
    steps = scene.app.get("/plan")["items"]
    assert {(each["action"], each["blocked_by"]) for each in steps} == {("create", "ProfileAccess")}

    edit(cluster, payments)
    until(lambda: scene.held() == [])
    scene.settle(names)
    assert scene.bound(names) == own

    cluster.patch(
        "TenantProfile", payments["metadata"]["name"], spec={"namespaceSelector": {"matchLabels": {"team": None}}}
    )
    until(lambda: scene.held("ProfileAccess") == others)
    released = scene.app.run("release", "--all", "--wait")
    assert released.returncode == 0 and scene.bound(names) == names, released


def test_a_wider_role_or_another_subject_is_held_too_and_the_old_binding_is_kept_in_order(start, cluster):
    scene = start("1h")
    scene.add("teams", binding())
    names = scene.tenants("a", LIMIT + 1, team="sales")
    edit(cluster, scene.profile("teams", binding("edit"), quota()))
    until(lambda: scene.held("ProfileAccess") == names and all(scene.uids(names)))
    scene.relabel(names[:1], team="support")
    until(lambda: cluster.get("RoleBinding", "developers", names[0])["subjects"][0]["name"] == "support")
    assert {cluster.get("RoleBinding", "developers", name)["roleRef"]["name"] for name in names} == {"view"}

    edit(cluster, scene.profile("teams", binding(group="system:authenticated"), quota()))
    until(lambda: "system:authenticated" in scene.app.get(f"/namespaces/{names[1]}")["hold"]["message"])
    scene.settle(names)
    assert cluster.get("RoleBinding", "developers", names[1])["subjects"][0]["name"] == "sales"


def test_what_a_component_prunes_goes_through_the_same_gate(start, cluster):
    scene = start("2s")
    scene.app.restart(NSDASH_COMPONENTS="tests.support.own_components.Pruning", KUBECONFIG=cluster.kubeconfig)
    names = scene.tenants("a", LIMIT + 1, maps="one")
    scene.relabel(names, maps=None)
    until(lambda: scene.held("ComponentRemoval") == names)
    scene.relabel(names[:1], maps="one")
    until(lambda: scene.held() == names[1:])
    assert all(scene.uids(names, "ConfigMap", "one"))
    scene.app.post("/release")
    until(lambda: not any(scene.uids(names[1:], "ConfigMap", "one")))
