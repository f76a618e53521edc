"""What one tenant writes harms neither nsdash nor another tenant."""

from controller.fission import archives
from controller.models import ClusterObject, StoredFinding
from controller.sandbox import fission


def test_a_borrowed_environment_or_package_reveals_nothing_of_its_owner(fleet, as_token):
    pool = fission.deployment(
        "hidden-tenant",
        "secret-pool",
        {"executorType": "poolmgr", "environmentUid": "Environment-hidden-tenant-env"},
        ready=0,
    )
    fleet.add(pool, fission.package("hidden-tenant", "good", "env"))
    for package in ("good", "pkg"):
        borrowed = fission.function("hidden-tenant", f"with-{package}", "env", package)
        borrowed["metadata"]["namespace"] = "mine"
        fleet.add(borrowed)
    fleet.dispatch()
    response = as_token("viewer", "mine").get("/api/v1/namespaces/mine")
    found = {(finding["reason"], finding["object"]) for finding in response.json()["findings"]}
    assert {("PoolUnavailable", "Environment/env"), ("PackageBuildFailed", "Function/with-pkg")} <= found
    assert "secret-pool" not in response.text


def test_extreme_times_names_and_urls_are_bounded(fleet, as_token):
    package = fission.package("mine", "late", "env")
    package["status"]["lastUpdateTimestamp"] = "9999-12-31T23:59:59.999999Z"
    fleet.add(package)
    fleet.dispatch()
    assert (
        as_token("viewer").get("/api/v1/namespaces/mine").json()["builds"][0]["updated"] == "9999-12-31T23:59:59.000Z"
    )
    fleet.add(fission.manifest("v1", "RoleBinding", "nsdash-\x00" + "x" * 3000, "mine"))
    assert len(ClusterObject.objects.get(kind="RoleBinding").name) == 300
    assert len(archives.possible_keys(["https://host" + "/a" * 1900])) == archives.DEEPEST_ID
    assert len(archives.archive_id("http://host/v1/archive?id=" + "\u4e00" * 1000).encode()) < 2000


def test_a_cause_counts_a_namespace_once_however_many_components_have_it(fleet, as_user):
    twin = StoredFinding.objects.get(reason="RouteConflict")
    twin.pk, twin.component = None, "another"
    twin.save()
    assert "1 namespace: Route conflict" in as_user("viewer").get("/").text
