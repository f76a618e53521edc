"""Signing in and out, and accounts and tokens in the admin."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.browser import sign_in

PASSWORD = "a long phrase"


@pytest.mark.parametrize("scripts", [True, False])
def test_two_tabs_can_sign_in_and_out(browser, app, scripts):
    context = browser.new_context(base_url=app.url, java_script_enabled=scripts)
    first, second = context.new_page(), context.new_page()
    for tab in (first, second):
        tab.goto("/routes/")
    sign_in(first)
    expect(first.locator("h1")).to_have_text("Routes")
    sign_in(second)
    if not scripts:
        expect(second.get_by_role("alert")).to_contain_text("out of date")
        sign_in(second)
    expect(second.locator("h1")).to_have_text("Routes")
    first.get_by_role("button", name="Sign out").click()  # Its form is from before the second sign-in.
    expect(first.get_by_label("Password")).to_be_visible()
    assert second.request.get("/api/v1/summary").status == 401
    context.close()


def test_a_name_that_is_typed_and_not_chosen_gives_a_viewer_who_sees_nothing(page, browser, cluster, app):
    cluster.namespace("shop")
    app.wait("shop")
    page.goto("/admin/auth/user/add/")
    page.fill("#id_username", "vi")
    for field in ("#id_password1", "#id_password2"):
        page.fill(field, PASSWORD)
    expect(page.get_by_label("Limited").first).to_be_checked()
    page.get_by_label("Limited").first.uncheck()
    page.locator(".select2-search__field").first.press_sequentially("sho")
    page.locator("#id_username").click()
    page.locator("[name=_continue]").click()
    expect(page.locator(".messagelist")).to_contain_text("vi has the role viewer in no namespace.")

    page.locator(".select2-search__field").first.press_sequentially("sho")
    page.get_by_role("option", name="shop").click()
    page.locator("[name=_continue]").click()
    expect(page.locator(".messagelist")).to_contain_text("vi has the role viewer in shop.")
    page.get_by_label("Limited").first.uncheck()
    page.locator("[name=_continue]").click()
    expect(page.locator(".messagelist")).to_contain_text("vi has the role viewer in all namespaces.")

    viewer = browser.new_context(base_url=app.url).new_page()
    viewer.goto("/")
    sign_in(viewer, "vi", PASSWORD)
    viewer.get_by_role("link", name="Change password").click()
    viewer.get_by_label("Old password").fill(PASSWORD)
    for field in ("#id_new_password1", "#id_new_password2"):
        viewer.fill(field, "another phrase")
    viewer.get_by_role("button", name="Change password").click()
    expect(viewer.locator("#toast")).to_contain_text("Your password is changed")

    for active in (False, True):
        page.get_by_label("Active").set_checked(active)
        page.locator("[name=_continue]").click()
        expect(page.locator(".messagelist")).to_be_visible()
    assert viewer.request.get("/api/v1/summary").status == 401
    viewer.context.close()


def test_reloading_a_new_tokens_page_makes_no_other_and_the_commands_list_and_revoke_it(page, app):
    page.goto("/admin/access/token/add/")
    page.get_by_label("Name:").fill("deploy")
    page.locator("[name=_save]").dblclick()
    secret = page.locator("#secret").inner_text()
    page.reload()
    expect(page.locator(".errorlist")).to_contain_text("no other was made")

    def states():
        listed = json.loads(app.run("token", "list", "-o", "json").stdout)["items"]
        return {each["id"]: each["state"] for each in listed if each["name"] == "deploy"}

    [number] = states()
    assert app.run("status", NSDASH_TOKEN=secret).returncode == 0
    assert app.run("token", "create", "deploy").returncode == 0
    doubtful = app.run("token", "revoke", "deploy")
    assert doubtful.returncode == 1 and "none was revoked" in doubtful.stderr
    assert app.run("token", "revoke", "--id", number).stdout == "Revoked deploy.\n"
    assert app.run("status", NSDASH_TOKEN=secret).returncode == 3
    assert list(states().values()) == ["revoked", "live"]
    assert app.run("token", "revoke", "deploy").returncode == 0
    page.goto("/admin/access/token/?q=deploy")
    expect(page.locator(".field-state")).to_have_text(["✕revoked", "✕revoked"])


def test_disabling_an_administrator_lists_and_ends_its_tokens_and_an_older_tab_cannot_undo_that(page, browser, app):
    theirs = browser.new_context(base_url=app.url).new_page()
    theirs.goto("/login/?next=/admin/access/token/add/")
    sign_in(theirs, "leaver", app.run("recover-access", "leaver").stdout.strip())
    theirs.get_by_label("Name:").fill("nightly")
    theirs.locator("[name=_save]").click()
    secret = theirs.locator("#secret").inner_text()
    theirs.goto("/admin/auth/user/add/")
    for field, value in (("username", "spare"), ("password1", PASSWORD), ("password2", PASSWORD)):
        theirs.fill(f"#id_{field}", value)
    theirs.locator("[name=_save]").click()
    expect(theirs.locator(".messagelist")).to_contain_text("spare has the role")
    theirs.context.close()

    older = page.context.new_page()
    for tab in (older, page):
        tab.goto("/admin/auth/user/")
        tab.get_by_role("link", name="leaver").click()
    page.get_by_label("Active").uncheck()
    page.locator("[name=_save]").click()
    expect(page.locator("#ending")).to_contain_text("nightly")
    expect(page.locator("#staying")).to_contain_text("spare")
    assert app.run("status", NSDASH_TOKEN=secret).returncode == 0
    page.get_by_role("button", name="Disable and revoke 1 token").click()
    expect(page.locator(".messagelist")).to_contain_text("Revoked 1 token that leaver made: nightly.")
    assert app.run("status", NSDASH_TOKEN=secret).returncode == 3

    older.locator("[name=_save]").click()
    expect(older.locator(".messagelist")).to_contain_text("so nothing was saved")
    expect(older.get_by_label("Active")).not_to_be_checked()
    page.goto(older.url.replace("/change/", "/delete/"))
    page.get_by_role("button", name="Delete", exact=True).click()
    expect(page.locator(".messagelist")).to_contain_text("deleted successfully")


def test_the_last_administrator_cannot_step_down_and_a_command_recovers_access(page, app):
    page.goto("/admin/auth/user/1/change/")
    page.get_by_label("Role:").first.select_option("viewer")
    page.locator("[name=_save]").click()
    expect(page.locator(".messagelist")).to_contain_text("no administrator who can sign in")
    password = app.run("recover-access", "rescue").stdout.strip()
    page.goto("/login/?next=/admin/auth/user/?role=administrator")
    sign_in(page, "rescue", password)
    expect(page.locator(".field-username")).to_have_text(["admin", "rescue"])
