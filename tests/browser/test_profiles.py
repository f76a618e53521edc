"""Profiles on the pages: their counts, a tenant's quota, and the release of a held loss."""

from playwright.sync_api import expect

from controller.profiles.shipped import definition
from controller.sandbox.fission import install_crds
from tests.support.browser import never_reloaded, visit
from tests.support.cluster import in_parallel
from tests.support.profiles import binding, limits, profile, quota
from tests.support.waiting import until

NAMES = [f"shop-{number:02}" for number in range(11)]


def test_the_pages_follow_a_profile_from_its_crd_to_a_release(page, cluster, app):
    visit(page, "/profiles/")
    expect(page.locator("main")).to_contain_text("The CRD of TenantProfile is not installed")
    install_crds(cluster, [definition()])
    cluster.create(profile("shops", quota("4"), limits(), binding(), tier="shop"))
    cluster.create(profile("hidden", quota(), tier="other"))
    in_parallel(lambda name: cluster.namespace(name, tier="shop", team="sales"), NAMES)
    cluster.namespace("teamless", tier="shop")
    row = page.locator("#profile-shops")
    expect(row.locator(".line a")).to_contain_text(["12 match", "11 in order", "1 failed"], timeout=60_000)
    assert never_reloaded(page)
    row.get_by_role("link", name="1 failed").click()
    expect(page.locator("tbody th a")).to_have_text(["teamless"])

    visit(page, "/namespaces/teamless/?tab=profiles")
    expect(page.locator("#profiles")).to_contain_text("RoleBinding/developers (failed)")
    expect(page.locator("#quota-tenant")).to_contain_text("0 of 4")

    token = app.run("token", "create", "one", "--role", "viewer", "--namespace", NAMES[0]).stdout.strip()
    seen = app.http.get(f"{app.url}/api/v1/profiles", headers={"Authorization": f"Bearer {token}"})
    assert [(each["name"], each["matched"], each["failed"]) for each in seen.json()["items"]] == [("shops", 1, 0)]
    assert "teamless" not in seen.text

    cluster.patch("TenantProfile", "shops", spec={"objects": [quota("4"), binding()]})
    visit(page, "/profiles/")
    row.get_by_role("link", name="12 held").click()
    page.get_by_label("Select this page").check()
    page.get_by_role("button", name="Release selected").click()
    expect(page.get_by_role("dialog")).to_contain_text("LimitRange/tenant")
    assert cluster.get("LimitRange", "tenant", NAMES[0])
    page.get_by_role("dialog").get_by_role("button", name="Release").click()
    until(lambda: not any(cluster.get("LimitRange", "tenant", name) for name in NAMES))
    assert cluster.get("ResourceQuota", "tenant", NAMES[0])
