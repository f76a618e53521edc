"""Rules 19 and 20 in a browser: an action hits what was confirmed, and says what came of it."""

import json

from playwright.sync_api import expect

from tests.support.browser import visit
from tests.support.cluster import in_parallel
from tests.support.waiting import until


def onboard(cluster, app, prefix, count):
    names = [f"{prefix}-{number:02}" for number in range(count)]
    in_parallel(cluster.namespace, names)
    app.wait_count("active", count, q=f"{prefix}-")
    return names


def actions_on(app, name):
    return [event["reason"] for event in app.history(name) if event["actor"] != "nsdash"]


def test_rule_20_with_the_api_server_down_a_resync_says_10_failed_and_links_to_them(page, cluster, app):
    names = onboard(cluster, app, "down", 11)
    visit(page, "/namespaces/?q=down-0")
    cluster.apiserver.stop()
    try:
        page.get_by_label("Select this page").check()
        page.get_by_role("button", name="Resync selected").click()
        expect(page.locator("#progress")).to_contain_text("Resynced 0 of 10; 10 failed")
        expect(page.locator("#selected")).to_have_text("None selected")
        done = app.run("resync", names[10], "--wait")
        assert (
            done.returncode == 1 and "The resync of down-10 failed" in done.stdout and "ApiUnreachable" in done.stdout
        )
        page.get_by_role("link", name="10 failed").click()
        expect(page.locator("tbody th a")).to_have_text(names[:10])
        expect(page.locator("tbody tr").first).to_contain_text("ApiUnreachable")
    finally:
        cluster.start_apiserver()
    expect(page.locator("#receipt")).to_contain_text("Resynced 10 of 10", timeout=90_000)
    app.wait_fresh()
    done = app.run("resync", names[10], "--wait", "-o", "json")
    assert (done.returncode, json.loads(done.stdout)["outcome"]["succeeded"]) == (0, 1)


def test_one_rows_resync_shows_its_failure_and_a_double_click_acts_once(page, cluster, app):
    cluster.namespace("grumpy", behave="fail")
    app.wait("grumpy", "failed")
    visit(page, "/namespaces/?q=grumpy")
    page.get_by_role("button", name="Resync", exact=True).dblclick(delay=150)
    expect(page.locator("#progress")).to_contain_text("moody: Grumpy. It was told to fail.")
    assert actions_on(app, "grumpy") == ["ResyncRequested"]
    page.get_by_role("link", name="Routes").click()
    expect(page.locator("#progress")).to_contain_text("The resync of grumpy failed.")
    page.get_by_role("button", name="Dismiss").click()
    page.reload()
    expect(page.locator("#link")).to_have_text("Live")
    expect(page.locator("#progress")).to_have_count(0)


def test_rule_19_a_release_names_the_rows_that_a_search_hides_and_spares_later_ones(page, cluster, app):
    names = onboard(cluster, app, "go", 60)
    in_parallel(cluster.unlabel, names[:55])
    until(lambda: app.get("/namespaces", hold="any")["count"] == 55)
    visit(page, "/")
    expect(page.locator("#held")).to_contain_text("More than 10 namespaces were leaving or losing objects at once.")
    expect(page.locator("#held code")).to_contain_text("kubectl label namespace go-00 go-01")
    page.get_by_role("link", name="Review and release").click()
    for name in names[:8]:
        page.get_by_label(f"Select {name}").check()
    page.get_by_label("Search by name or reason").fill("go-03")
    expect(page.locator("#selected")).to_have_text("8 selected (7 not shown)")
    page.get_by_role("button", name="Release selected").click()
    dialog = page.get_by_role("dialog", name="Release 8 namespaces on nsdash-sandbox?")
    expect(dialog.locator("li strong")).to_have_text(names[:8])
    expect(dialog.locator("li").first).to_contain_text("MassRemoval")
    page.keyboard.press("Enter")  # Cancel has the focus.
    page.get_by_role("button", name="Clear selection").click()
    expect(page.locator("#selected")).to_have_text("None selected")

    page.get_by_label("Search by name or reason").fill("")
    page.get_by_label("All 55 that match").check()
    expect(page.locator("#selected")).to_have_text("55 selected (5 not shown)")
    in_parallel(cluster.unlabel, names[55:])
    expect(page.get_by_label("All 60 that match")).not_to_be_checked()
    page.get_by_role("button", name="Release selected").click()
    page.get_by_role("button", name="Release 55 namespaces").dblclick(delay=150)
    expect(page.locator("#progress")).to_contain_text("Removed 55 of 55")
    expect(page.locator("#selected")).to_have_text("None selected")
    assert [row["name"] for row in app.get("/namespaces", q="go-", hold="any")["items"]] == names[55:]

    page.goto("/admin/controller/namespace/?q=go-5&phase__exact=leaving")
    page.locator("#action-toggle").check()
    page.locator("select[name=action]").select_option("release")
    page.locator("button[name=index]").click()
    expect(page.locator("#concerned li strong")).to_have_text(names[55:])
    cluster.label(names[59])
    app.wait(names[59])
    page.get_by_role("button", name="Release 5 namespaces").dblclick()
    expect(page.locator(".messagelist")).to_contain_text("Released 4 namespaces. Left alone (not leaving): go-59.")
    page.get_by_role("link", name="See the outcome").click()
    expect(page.locator("#receipt")).to_contain_text("Removed 4 of 4")


def test_the_pause_dialog_starts_afresh_wants_a_reason_and_keeps_someone_elses_pause(page, cluster, app):
    first, second = onboard(cluster, app, "still", 2)
    app.post(f"/namespaces/{first}/pause", reason="An audit")
    visit(page, "/namespaces/?q=still-")
    dialog = page.get_by_role("dialog")
    page.get_by_label("Select this page").check()
    page.get_by_role("button", name="Pause").click()
    expect(dialog).to_contain_text("Paused by token:local-cli with no end: An audit")
    expect(dialog).to_contain_text("can read this, its own team too")
    dialog.get_by_label("Reason").fill("   ")
    page.keyboard.press("Enter")
    expect(dialog.get_by_role("alert")).to_contain_text("Give a reason")
    dialog.get_by_label("Reason").fill("A quick look")
    dialog.get_by_label("Resume by itself").select_option("15m")
    dialog.get_by_role("button", name="Pause 2 namespaces").click()
    expect(page.locator("#toast")).to_contain_text("Paused 1 namespace. Left alone (already paused by token:local-cli")
    assert app.wait(first)["pause"]["until"] is None and app.wait(second)["pause"]["until"]

    page.get_by_label("Only paused").check()
    expect(page.locator("tbody tr").last).to_contain_text("Paused by admin: A quick look")
    page.get_by_label(f"Select {second}").check()
    page.get_by_role("button", name="Pause").click()
    expect(dialog.get_by_label("Reason")).to_be_empty()


def test_pause_on_a_page_whose_name_was_recreated_pauses_the_new_namespace(page, cluster, app):
    cluster.namespace("again")
    app.wait("again")
    visit(page, "/namespaces/again/")
    page.get_by_role("button", name="Pause").click()
    page.get_by_role("dialog").get_by_label("Reason").fill("For the old one")
    cluster.destroy("again")
    app.wait("again", "removed")
    uid = cluster.namespace("again")
    app.wait("again", uid=uid)
    page.keyboard.press("Enter")
    expect(page.locator("#toast")).to_contain_text("Nothing was paused. Left alone (already removed): again.")
    expect(page.locator(".facts")).to_contain_text(uid[:8])
    page.get_by_role("button", name="Pause").click()
    page.get_by_role("dialog").get_by_label("Reason").fill("For the new one")
    page.keyboard.press("Enter")
    expect(page.locator("#paused-uid")).to_contain_text("For the new one")
    page.locator("#namesakes a").click()
    expect(page.locator("#removed")).to_contain_text("The namespace was deleted.")


def test_under_a_global_pause_resume_and_release_say_why_nothing_moves(page, cluster, app):
    [name] = onboard(cluster, app, "stay", 1)
    visit(page, "/")
    page.get_by_role("button", name="Pause all").click()
    page.get_by_role("dialog").get_by_label("Reason").fill("Upgrade")
    page.keyboard.press("Enter")
    expect(page.locator("#paused-everything")).to_be_visible()
    cluster.unlabel(name)
    visit(page, "/namespaces/?q=stay-")
    page.get_by_label(f"Select {name}").check()
    page.locator("#bulk-resume").click()
    expect(page.locator("#toast")).to_contain_text("Nothing was resumed")
    expect(page.locator("#toast")).to_contain_text("All of nsdash is still paused by admin")
    page.get_by_label(f"Select {name}").check()
    page.get_by_role("button", name="Release selected").click()
    page.locator("#confirm").click()
    expect(page.locator("#progress")).to_contain_text("The release of stay-00 is blocked.")
    assert [app.run("release", each, "--wait").returncode for each in (name, "default")] == [1, 1]
    page.locator("#paused-everything").get_by_role("button", name="Resume").click()
    expect(page.get_by_role("dialog")).to_contain_text("Only the pause holds its removal back")
    page.locator("#confirm").click()
    expect(page.locator("#progress")).to_contain_text("Removed stay-00.")


def test_a_late_answer_leaves_another_dialog_alone_and_a_proxys_error_is_no_question(page, cluster, app):
    first, second = onboard(cluster, app, "late", 2)
    visit(page, "/namespaces/?q=late-")
    waiting = []
    page.route("**/actions/", lambda route: waiting.append(route), times=1)
    page.get_by_role("row").filter(has_text=first).get_by_role("button", name="Resync").click()
    page.get_by_label(f"Select {second}").check()
    page.get_by_role("button", name="Pause").click()
    page.get_by_role("dialog").get_by_label("Reason").fill("Half a thought")
    waiting[0].continue_()
    expect(page.locator("#progress")).to_contain_text(f"Resynced {first}")
    expect(page.locator("#selected")).to_have_text("1 selected")
    page.route("**/actions/", lambda route: route.fulfill(status=502, content_type="text/html", body="<h1>502</h1>"))
    page.locator("#confirm").click()
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("Check the history")


def test_actions_work_with_no_script(browser, cluster, app, page):
    [name] = onboard(cluster, app, "plain", 1)
    context = browser.new_context(
        base_url=app.url, java_script_enabled=False, storage_state=page.context.storage_state()
    )
    plain = context.new_page()
    plain.goto(f"/namespaces/{name}/")
    plain.get_by_role("button", name="Pause").click()
    plain.get_by_label("Reason").fill("No script")
    plain.locator("#confirm").click()
    expect(plain.locator("#paused-uid")).to_contain_text("No script")
    context.close()
