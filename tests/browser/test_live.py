from playwright.sync_api import expect

from tests.browser.timers import refresh_only_on_hints
from tests.support.browser import never_reloaded, visit


def test_a_row_appears_and_changes_with_no_reload(page, cluster):
    refresh_only_on_hints(page)
    visit(page, "/namespaces/")
    expect(page.get_by_text("No namespace is managed yet")).to_be_visible()
    cluster.namespace("shop")
    row = page.get_by_role("row").filter(has_text="shop")
    expect(row).to_contain_text("active")
    cluster.label("shop", "fail", "behave")
    expect(row).to_contain_text("failed")
    cluster.unlabel("shop")
    expect(row).to_contain_text("leaving")
    assert never_reloaded(page)


def test_resync_works_from_the_list_and_from_the_namespace(page, cluster, app):
    cluster.namespace("blog")
    before = app.wait("blog")["generation"]
    visit(page, "/namespaces/")
    page.get_by_role("row").filter(has_text="blog").get_by_role("button", name="Resync").click()
    expect(page.locator("#progress")).to_contain_text("Resynced blog.")
    app.wait("blog", generation=before + 1)

    visit(page, "/namespaces/blog/")
    page.get_by_role("button", name="Resync").click()
    expect(page.locator("#generation")).to_have_text(str(before + 2))
    expect(page.locator("#history li").first).to_contain_text("ResyncRequested admin")
    assert never_reloaded(page)
